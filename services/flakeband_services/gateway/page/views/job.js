import { h } from "../dom.js";
import { options, orderButton } from "../forms.js";
import {
  card,
  ciLink,
  empty,
  facts,
  failureText,
  heading,
  jobLink,
  pill,
  testLink,
  tiles,
} from "../parts.js";
import { capital, commit, count, joined, moment, number, oneLine, percent, sum } from "../words.js";
import { outcome } from "./jobs.js";

const LABELS = {
  REGRESSION: ["red", "Regression", "it used to pass, and broke at a commit"],
  NEW_BUG: ["red", "New bug", "a defect in the product, with no passing history"],
  TEST_BUG: ["orange", "Test bug", "the fault is in the test or its fixtures"],
  FLAKY: ["yellow", "Flaky", "it comes and goes on the same code"],
  INFRASTRUCTURE: ["violet", "Infrastructure", "timeouts, refused connections, out of memory"],
  ENVIRONMENT: ["teal", "Environment", "a missing dependency, driver or board"],
};
const TESTS_SHOWN = 5;

export const labelPill = (label) => pill(...LABELS[label].slice(0, 2));

export async function job(at) {
  const { parts, causes } = await at.get("job", { id: at.query.id });
  const [first] = parts;
  const total = (key) => sum(parts, (part) => part[key]);
  const environments = new Set(parts.map((part) => part.env_id));
  const worst =
    parts.find((part) => part.blocked ?? part.failed) ?? parts.find((part) => part.failed) ?? first;
  const where = joined(
    moment(first.started_at),
    first.branch,
    commit(first.commit_sha),
    ...environments,
  );
  const troubled = total("failed") + total("flaky");
  const none = troubled
    ? empty("Its causes are not in yet", "Triage has not reached this job. Reload in a moment.")
    : empty("Nothing failed", "Every test that ran in this job passed at its first attempt.");
  return [
    heading(
      ["Job ", h("span.name", oneLine(first.job_id))],
      h(".row", outcome(worst), where),
      ciLink(first.job_url, ".button"),
    ),
    tiles(
      ["Causes", number(causes.length), "in priority order below"],
      ["Failed", number(total("failed")), "with no pass"],
      ["Flaky", number(total("flaky")), "passed on a retry"],
      ["Passed", number(total("passed")), `and ${number(total("skipped"))} skipped`],
    ),
    causes.length ? causes.map((each, index) => cause(at, each, index)) : card(null, null, none),
  ];
}

function cause(at, found, index) {
  const label = ({ label, confidence, evidence, source }) =>
    h(
      "p",
      labelPill(label),
      ` ${capital(oneLine(evidence))}`,
      source !== "person" && h("span.soft.small", ` · ${percent(confidence)} by the ${source}`),
    );
  const route = ({ to, why }) =>
    h("p", h("strong", oneLine(to)), h("span.soft", ` · ${oneLine(why)}`));
  const text = failureText(found.error_message, found.stack_trace);
  const state = found.blocking
    ? pill("red", `${number(found.blocking)} blocking`)
    : pill("green", "Does not block");
  return h(
    "section.card.cause",
    h(
      ".heading",
      h(
        "div",
        h(
          ".row",
          h("span.rank", index + 1),
          state,
          found.new && pill("blue", "New"),
          h("span.soft", count(found.failures, "failing run")),
        ),
        h("h2", oneLine(found.summary) || "No error text"),
      ),
      correction(at, found),
    ),
    facts({
      Labels: found.labels.length
        ? h(".lines", found.labels.map(label))
        : h("span.soft", "None: only history could tell, and there is none yet"),
      "Goes to": found.routes.length
        ? found.routes.map(route)
        : h("span.soft", "Nobody: name owners in CODEOWNERS or in the policy"),
      Priority: [`${found.priority} of 100`, h("span.soft", ` · ${oneLine(found.priority_why)}`)],
      "First seen": found.first_seen && firstSeen(at, found),
      Boards: joined(...found.boards),
      Tests: tests(at, found),
    }),
    text && h("details", h("summary", "Failure text"), text),
  );
}

const firstSeen = (at, { first_seen: seen, jobs }) => [
  jobLink(at, seen.job_id),
  h(
    "span.soft",
    ` · ${joined(moment(seen.at), seen.branch, commit(seen.commit_sha), `${count(jobs, "job")} up to this one`)}`,
  ),
];

function tests(at, { tests }) {
  const links = tests.map((id) => h("div", testLink(at, id)));
  const rest = links.slice(TESTS_SHOWN);
  return [
    links.slice(0, TESTS_SHOWN),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("div", rest)),
  ];
}

function correction(at, found) {
  const has = (key) => found.labels.some(({ label }) => label === key);
  const choices = Object.entries(LABELS).map(([key, [, name, meaning]]) => [
    key,
    `${name}: ${meaning}`,
    has(key),
  ]);
  return orderButton(at, {
    id: `labels-${found.cause_id}`,
    title: "Correct labels",
    about:
      "Your labels hold for later jobs with this cause too, and flakeband train learns from them.",
    fields: () => options("Labels", "checkbox", "labels", choices),
    async send(signed, values) {
      if (!values.has("labels")) throw new Error("choose at least one label");
      await at.post("cause/labels", {
        cause_id: found.cause_id,
        labels: values.getAll("labels"),
        ...signed,
      });
      return "The labels are corrected.";
    },
  });
}
