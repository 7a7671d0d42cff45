// A job: each time that it ran, the latest first, with what its gate decided.

import { h } from "../dom.js";
import { card, ciLink, empty, heading, lines, tiles } from "../parts.js";
import { capital, commit, count, joined, moment, number, oneLine, sum } from "../words.js";
import { cause, decided, unlisted } from "./cause.js";
import { outcome } from "./jobs.js";

const DECISIONS_SHOWN = 50;

export async function job(at) {
  at.waiting = true; // stays so if the job is not found: it may be on its way
  const { parts, causes, gates } = await at.get("job", { id: at.query.id });
  at.waiting = false;
  const runs = runsOf(parts, gates);
  const [latest] = runs;
  const { job_id, branch, commit_sha, job_url } = latest.gate ?? latest.parts[0];
  // A run in another environment is a part of the job, and not an earlier try.
  const standing = runs.filter((run, n) => runs.findIndex((r) => r.where === run.where) === n);
  const worst = standing.find((run) => !run.result.green) ?? latest;
  return [
    heading(
      ["Job ", h("span.name", oneLine(job_id))],
      h(
        ".row",
        outcome(worst.result),
        joined(moment(latest.started_at), branch, commit(commit_sha), latest.where),
      ),
      ciLink(job_url, ".button"),
    ),
    runs.map((run) => [
      runs.length > 1 && runHeading(run, standing.includes(run)),
      drawRun(at, run, causes),
    ]),
  ];
}

/** Each ruling of a gate is a run. What no gate is known to have judged is one more. */
function runsOf(parts, gates) {
  const last = gates.filter(
    (gate, n) => !gate.job_key || gates.findIndex((g) => g.job_key === gate.job_key) === n,
  );
  const keyOf = (gate) => gate.job_key ?? gate.result_id;
  const rest = parts.filter((part) => !last.some((gate) => keyOf(gate) === part.job_key));
  const groups = [
    ...last.map((gate) => [gate, parts.filter((part) => part.job_key === keyOf(gate))]),
    ...rest.filter((part) => part.blocked !== null).map((part) => [null, [part]]),
    [null, rest.filter((part) => part.blocked === null)],
  ];
  return groups
    .filter(([gate, own]) => gate || own.length)
    .map(([gate, own]) => ({
      gate,
      parts: own,
      started_at: (gate ?? own[0]).started_at,
      where: joined(...new Set((gate ? [gate] : own).map(({ env_id }) => env_id))),
      result: {
        blocked: gate ? gate.blocked : own[0].blocked,
        failed: sum(own, (part) => part.failed) || gate?.excused_count,
        green: gate ? !gate.blocked : own.every((part) => part.green),
      },
    }))
    .sort((a, b) => b.started_at - a.started_at || b.gate?.at - a.gate?.at || 0);
}

const runHeading = (run, stands) =>
  h(
    ".row.run",
    h("h2", stands ? "Latest run" : "Earlier run"),
    outcome(run.result),
    h("span.soft", joined(moment(run.started_at), run.where)),
  );

function drawRun(at, { gate, parts, result }, all) {
  const total = (key) => sum(parts, (part) => part[key]);
  const causes = all.filter(({ job_key }) => parts.some((part) => part.job_key === job_key));
  const decisions = gate && [
    ...gate.excused.map((each) => ({ ...each, blocks: false })),
    ...gate.blocking.map((each) => ({ ...each, blocks: true })),
  ];
  const byTest = decisions && new Map(decisions.map((each) => [each.test_id, each]));
  const troubled = total("failed") + total("flaky") > 0;
  const ran = troubled || total("passed") + total("skipped") > 0;
  at.waiting ||= troubled && !causes.length;
  const none = troubled
    ? empty("Its causes are not in yet", "They will show here in a moment.")
    : result.green && ran && empty("Nothing failed", "Every test passed at its first attempt.");
  return [
    ran &&
      tiles(
        ["Causes", number(causes.length), "in priority order below"],
        ["Failed", number(total("failed")), "with no pass"],
        ["Flaky", number(total("flaky")), "passed on a retry"],
        ["Passed", number(total("passed")), `and ${number(total("skipped"))} skipped`],
      ),
    gate && gateCard(at, gate, byTest, causes),
    result.blocked === null && result.failed > 0 && noGate(),
    unlisted(total("failed") + total("flaky"), causes),
    causes.length
      ? causes.map((each, index) => cause(at, each, index, byTest))
      : none && card(null, null, none),
  ];
}

const noGate = () =>
  h(
    "p.note.blue",
    "No gate has said what it decided about this job. flakeband run does, and so does flakeband gate --record.",
  );

/** What the log said, but for the decisions that stand beside their causes. */
function gateCard(at, gate, byTest, causes) {
  const named = new Set(causes.flatMap(({ tests }) => tests));
  const others = [...byTest.values()].filter((each) => each.blocks && !named.has(each.test_id));
  const counts = joined(
    gate.blocking_count > 0 && `${count(gate.blocking_count, "failure")} blocking`,
    gate.excused_count > 0 && `${number(gate.excused_count)} excused`,
    gate.reruns.length > 0 && `${count(gate.reruns.length, "test")} run again`,
    gate.duration_ms !== null && `took ${number(Math.round(gate.duration_ms / 1000))} s`,
  );
  return card(
    gate.blocked ? "The gate blocked it" : "The gate let it pass",
    counts,
    gate.obstacles.length > 0 && lines(gate.obstacles, (text) => h("p", capital(oneLine(text)))),
    others.length > 0 &&
      lines(others.slice(0, DECISIONS_SHOWN), (each) => decided(at, each.test_id, each)),
    others.length > DECISIONS_SHOWN &&
      h("p.soft", `And ${number(others.length - DECISIONS_SHOWN)} more that block.`),
  );
}
