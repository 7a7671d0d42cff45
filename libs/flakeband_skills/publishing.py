"""Live samples as attempts, and the gate's word on the cases that failed."""

from pathlib import Path

from flakeband.reports.model import Case, Report, numbered
from flakeband.reports.naming import relative_path
from flakeband.reports.reading import tidy
from flakeband.runners.invocation import Invocation
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.delivery.connection import Receipt, ServerConnection
from flakeband.sidecar.gate.outcome import Outcome, judge
from flakeband.sidecar.gate.recording import publications
from flakeband.sidecar.intake import Inputs, Intake
from flakeband_skills.declarations.plans import digest
from flakeband_skills.results import CaseResult, Run, Sample, majority

# A signature masks digits and hexadecimal words, but not these letters.
_LETTERS = str.maketrans("0123456789abcdef", "ghjkmnpqrstvwxyz")


def publish(run: Run, context: Context, connection: ServerConnection) -> tuple[Outcome, Receipt]:
    intake, root = Intake(context), context.checkout.root
    report = Report(format="skills", started_at=run.started_at, digest=digest(run)[:24])
    files, lost = [], []
    models = _model_versions(run)
    for result in run.cases:
        for number in range(1, len(result.phrasings) + 1):
            # A test of its own: one phrasing that passes beside one that fails is no flake.
            name = result.name if number == 1 else f"{result.name}[{number}]"
            samples = [sample for sample in result.samples if sample.phrasing == number]
            live = [_attempt(name, result, s, models[result.skill]) for s in samples if s.live]
            report.cases += numbered(live)
            files += [relative_path(Path(result.file).resolve().as_posix(), root)] * len(live)
            if majority(samples) == "fail":
                lost += live
                if any(sample.failures and not sample.live for sample in samples):
                    report.faults.append(f"{name} failed on a cached reply, which nothing excuses")
    if run.unfinished:
        report.faults.append("the run was interrupted")
    tidy(report, root)
    # Only now, or they would become part of the ids, and a case that moves would lose its history.
    for attempt, file in zip(report.cases, files, strict=True):
        attempt.file = file
    outvoted = {intake.prefix + attempt.test_id for attempt in lost}
    failed = any(result.status == "fail" for result in run.cases)
    invocation = Invocation(exit_code=int(failed), assume_complete=True)
    outcome = judge(Inputs([report]), invocation, intake, connection, outvoted=outvoted)
    return outcome, connection.deliver(publications(outcome, intake.context, None))


def _model_versions(run: Run) -> dict[str, str]:
    """By skill. Where the provider names the dated model behind an alias, that is the version."""
    versions = {result.skill: result.snapshot.model for result in run.cases}
    for result in run.cases:
        for sample in result.samples:
            if sample.live and (sample.served_model or "").startswith(result.snapshot.model):
                versions[result.skill] = max(versions[result.skill], sample.served_model or "")
    return versions


def _attempt(name: str, result: CaseResult, sample: Sample, model: str) -> Case:
    attempt = Case(name, "fail" if sample.failures else "pass", sample.latency_ms)
    attempt.started_at = sample.started_at
    attempt.properties = {"model_version": model, "data_version": result.snapshot.data_version}
    if sample.reason:
        attempt.properties["fail_reason"] = sample.reason
        attempt.message = _message(name, sample)
        attempt.stack = "\n".join(" ".join(str(failure).split()) for failure in sample.failures)
    return attempt


def _message(name: str, sample: Sample) -> str:
    """What the signature is made of, so it holds none of the model's words.

    An outage reads alike in every case, and so is one incident. Any other failure bears a mark of
    its test and of all that it missed, so that it is never taken for another.
    """
    if sample.reason == "ENV_ERR":
        return "ProviderError: the model's provider gave no answer"
    if sample.reason == "TIMEOUT" and not sample.failures[1:]:
        return f"TimeoutError: expected {sample.failures[0].expected}"
    missed = [(failure.kind, failure.expected, failure.turn) for failure in sample.failures]
    mark = digest([name, missed])[:8].translate(_LETTERS)
    wanted = "; ".join(dict.fromkeys(failure.expected for failure in sample.failures))
    return f"{sample.failures[0].kind}: expected {' '.join(wanted.split())[:300]} [{mark}]"
