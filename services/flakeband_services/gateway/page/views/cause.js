// One cause of a job's failures, with what the gate decided about each of its tests.

import { h } from "../dom.js";
import { options, orderButton } from "../forms.js";
import { facts, failureText, jobLink, pill, testLink } from "../parts.js";
import { capital, commit, count, joined, moment, number, oneLine, percent } from "../words.js";

const LABELS = {
  REGRESSION: ["red", "Regression", "it used to pass, and broke at a commit"],
  NEW_BUG: ["red", "New bug", "a defect in the product, with no passing history"],
  TEST_BUG: ["orange", "Test bug", "the fault is in the test or its fixtures"],
  FLAKY: ["yellow", "Flaky", "it comes and goes on the same code"],
  INFRASTRUCTURE: ["violet", "Infrastructure", "timeouts, refused connections, out of memory"],
  ENVIRONMENT: ["teal", "Environment", "a missing dependency, driver or board"],
};
const TESTS_SHOWN = 5;
// A cause names no more of its tests than this.
const NAMED_TESTS = 100;

export const labelPill = (label) => pill(...LABELS[label].slice(0, 2));

/** `decisions` are the gate's, by test; null where no gate is known to have run. */
export function cause(at, found, index, decisions) {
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
  return h(
    "section.card.cause",
    h(
      ".heading",
      h(
        "div",
        h(
          ".row",
          h("span.rank", index + 1),
          state(found, decisions),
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
      Tests: tests(at, found, decisions),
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

function state(found, decisions) {
  if (!decisions) return false;
  const own = found.tests.map((id) => decisions.get(id));
  const whole = found.tests.length === found.failures;
  const blocking = whole ? own.filter((each) => each?.blocks).length : found.blocking;
  return blocking > 0 && pill("red", `${number(blocking)} blocking`);
}

export const decided = (at, id, decision) =>
  h(
    "div",
    decision && [decision.blocks ? pill("red", "Blocks") : pill("blue", "Excused"), " "],
    testLink(at, id),
    decision && h("p.soft.small", capital(oneLine(decision.why))),
  );

function tests(at, found, decisions) {
  const blocks = (id) => Boolean(decisions?.get(id)?.blocks);
  const ids = found.tests.toSorted((one, other) => blocks(other) - blocks(one));
  const links = ids.map((id) => decided(at, id, decisions?.get(id)));
  const rest = links.slice(TESTS_SHOWN);
  const cut = ids.length >= NAMED_TESTS && found.failures > ids.length;
  return [
    links.slice(0, TESTS_SHOWN),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("div", rest)),
    cut && h("p.soft.small", `These are ${ids.length} of its ${number(found.failures)} failures.`),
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
