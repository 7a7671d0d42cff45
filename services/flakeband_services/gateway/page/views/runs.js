// A test's runs as a strip. Choosing one shows its job and its failure text.

import { MARKS, legend, walkable } from "../charts.js";
import { fill, h } from "../dom.js";
import { card, ciLink, failureText, jobLink, pill } from "../parts.js";
import { commit, count, joined, moment, number } from "../words.js";

export function runs(at, { test_id, recent_runs, tally, strip: marks }) {
  const counts = `${count(tally.runs, "run")}: ${number(tally.flaky_runs)} flaky, ${number(tally.failed_runs)} failed`;
  if (!recent_runs.length)
    return card("Runs", counts, h("p.soft", "History has no run of it. A skip is not a run."));
  const all = recent_runs.toReversed();
  const cells = all.map((run, index) =>
    h(
      "span",
      { title: joined(MARKS[run.mark].name, moment(run.started_at)), onclick: () => choose(index) },
      h(`i.${MARKS[run.mark].tone}`),
    ),
  );
  const strip = h(
    ".strip.large",
    { role: "group", "aria-label": "Runs, oldest first. The arrow keys choose one." },
    cells,
  );
  const chosen = h(".lines", { "aria-live": "polite" });
  let current;
  const choose = walkable(strip, cells, (index) => {
    current = index;
    fill(chosen, described(at, test_id, all[index]));
  });
  // On a phone a run's mark is too narrow for a finger.
  const step = (words, find) =>
    h("button", { onclick: () => find() >= 0 && choose(find()) }, words);
  const steps = h(
    ".row",
    step("Earlier failure", () => all.findLastIndex((r, n) => n < current && r.failed_attempts)),
    step("Earlier run", () => current - 1),
    step("Later run", () => (current + 1 < all.length ? current + 1 : -1)),
    step("Later failure", () => all.findIndex((r, n) => n > current && r.failed_attempts)),
  );
  const failing = all.findLastIndex((run) => run.failed_attempts);
  choose(failing < 0 ? all.length - 1 : failing);
  const key = Object.keys(MARKS)
    .filter((mark) => marks.includes(mark))
    .map((mark) => MARKS[mark]);
  return card(
    "Runs",
    counts,
    h(".lines", strip, legend(key, h("span", `The latest ${all.length}, oldest first`))),
    steps,
    chosen,
  );
}

// The API leaves out the number of a first attempt.
const byNumber = (one, other) => (one.attempt ?? 1) - (other.attempt ?? 1);

function described(at, id, run) {
  const { tone, name } = MARKS[run.mark];
  const texts = h(".lines");
  async function ontoggle() {
    const attempt = (a) => [
      h("h3", joined(`Attempt ${a.attempt ?? 1}`, a.status === "pass" ? "passed" : "failed")),
      failureText(a.error_message, a.stack_trace),
    ];
    const { job_id, env_id, report_digest } = run;
    await at.get("test/attempts", { id, job_id, env_id, report_digest }).then(
      ({ items }) => fill(texts, items.toSorted(byNumber).map(attempt)),
      (error) => fill(texts, h("p.fault", error.message)),
    );
  }
  return [
    h(
      ".row",
      pill(tone, name),
      jobLink(at, run.job_id),
      h(
        "span.soft",
        joined(
          moment(run.started_at),
          run.branch,
          commit(run.commit_sha),
          run.env_id,
          run.hardware_id,
        ),
      ),
      ciLink(run.job_url),
    ),
    failureText(run.error_message),
    run.failed_attempts > 0 &&
      h("details", { ontoggle }, h("summary", `${count(run.attempts, "attempt")} in full`), texts),
  ];
}
