import { columns, meters } from "../charts.js";
import { h } from "../dom.js";
import { card, empty, heading, period, tiles } from "../parts.js";
import { ROOT_CAUSES, count, date, joined, number, percent, span, sum } from "../words.js";
import { testTable } from "./tests.js";

const REASONS = [
  ["ASSERTION", "Assertion", "blue"],
  ["TIMEOUT", "Timeout", "yellow"],
  ["CRASH", "Crash", "red"],
  ["DATA_ERROR", "Data", "violet"],
  ["ENV_ERR", "Environment", "teal"],
  ["SYNC_ERR", "Time sync", "grey"],
].map(([key, name, tone]) => ({ name, tone, of: (day) => day.reasons[key] ?? 0 }));
const BANDS = ["Red", "Orange", "Yellow"].map((name) => {
  const tone = name.toLowerCase();
  return { name, tone, of: (day) => day[tone] };
});
const BUILDS = [
  { name: "Green", tone: "green", of: (day) => (day.green - day.saved) / (day.jobs || 1) },
  { name: "Saved by quarantine", tone: "blue", of: (day) => day.saved / (day.jobs || 1) },
  { name: "Red", tone: "red", of: (day) => (day.jobs - day.green) / (day.jobs || 1) },
];

export async function overview(at) {
  const { standing, days, queue, root_causes } = await at.get("overview", { days: at.query.days });
  const [jobs, green, saved, gated] = ["jobs", "green", "saved", "gated"].map((key) =>
    sum(days, (day) => day[key]),
  );
  at.waiting = !standing.tests && !jobs;
  if (at.waiting) return [heading("Overview"), firstSteps(at)];
  const hours = root_causes.mean_hours_to_root_cause;
  const between = `${date(days[0].day)} to ${date(days.at(-1).day)}, ${new Date(days.at(-1).day).getUTCFullYear()}`;
  const title = (day) => `${number(day.green)} of ${count(day.jobs, "job")} green`;
  return [
    heading(
      "Overview",
      joined(between, count(standing.tests, "test"), `mode ${standing.mode}`),
      period(at, 30),
    ),
    ["observe", "retry"].includes(standing.mode) &&
      h(
        "p.note.blue",
        `In mode ${standing.mode}, gates excuse nothing. When the list looks right, push a policy with mode = "quarantine".`,
      ),
    tiles(
      [
        "Green builds",
        jobs ? percent(green / jobs) : "–",
        `of ${count(jobs, "job")}; the target is ${percent(standing.green)}`,
      ],
      [
        "Red builds saved",
        gated ? number(saved) : "–",
        gated ? "all their failures were excused, as flakes or by a hold" : "counted once jobs use flakeband run",
      ],
      [
        "Quarantined",
        number(standing.quarantined),
        h(
          "a",
          { href: at.link("tests", { list: "quarantined" }) },
          `${number(standing.bands.red)} red, ${number(standing.bands.orange)} orange`,
        ),
      ],
      ["Mean time to root cause", hours === null ? "–" : span(hours), "from quarantine to verdict"],
    ),
    h(
      ".split",
      card(
        "Green-build rate",
        null,
        columns("Green builds", days, BUILDS, {
          top: 1,
          write: percent,
          target: standing.green,
          title,
        }),
      ),
      budget(standing),
    ),
    card(
      "Work queue",
      h(
        "a",
        { href: at.link("tests", standing.queue > queue.length ? { list: "queue" } : {}) },
        standing.queue > queue.length ? `All ${number(standing.queue)} in the queue` : "All tests",
      ),
      queue.length
        ? testTable(at, queue)
        : empty("Nothing to work on", "No test has failed in its latest runs."),
    ),
    h(
      ".columns",
      byDay(
        "Bands over time",
        "tests that are not green",
        days,
        BANDS,
        "Every test has been green.",
      ),
      byDay(
        "Error types",
        "runs with a failed attempt",
        days,
        REASONS,
        "No attempt failed in this period.",
      ),
      rootCauses(root_causes),
    ),
  ];
}

const firstSteps = (at) =>
  card(
    null,
    null,
    empty(
      "No results yet",
      "Publish a test report, or a folder of old ones. It shows here within seconds.",
      `flakeband publish junit.xml \\\n  --url ${location.href.split("#")[0].replace(/\/$/, "")} --project '${at.project.replaceAll("'", "'\\''")}'`,
    ),
  );

function budget(standing) {
  const meter = (label, share) => [
    label,
    share,
    percent(share),
    share < standing.green ? "orange" : "green",
  ];
  const over = standing.expected_green < standing.green;
  return card(
    "Flake budget",
    h(`span.pill.${over ? "orange" : "green"}`, over ? "Over budget" : "Within budget"),
    h("p.soft", "Pipelines with no flake, at the rates of this period."),
    meters([
      meter("All tests", standing.expected_green),
      meter("Leaving out quarantined tests", standing.expected_green_quarantined),
      ["Target", standing.green, percent(standing.green), "grey"],
    ]),
    h("details", h("summary", "Each test's share"), h("p.soft.small", `${standing.derivation}.`)),
  );
}

function byDay(title, aside, days, series, otherwise) {
  const seen = series.filter(({ of }) => days.some(of));
  return card(
    title,
    aside,
    seen.length ? columns(title, days, seen) : empty("Nothing to show", otherwise),
  );
}

export const rootCauses = ({ verdicts, shares }) =>
  card(
    "Root causes",
    verdicts > 0 && count(verdicts, "verdict"),
    verdicts
      ? meters(
          shares.map(({ root_cause, share }) => [ROOT_CAUSES[root_cause], share, percent(share)]),
        )
      : empty(
          "No verdict yet",
          "Open a quarantined test and give a verdict. Its root cause is counted here.",
        ),
  );
