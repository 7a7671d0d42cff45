"""The gate's summary of a job: for a log, as a Markdown summary, and as JSON."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flakeband.links import page_link
from flakeband.quarantine.gate import Decision
from flakeband.sidecar.delivery.connection import Receipt
from flakeband.sidecar.gate.grouping import Group, Judged
from flakeband.sidecar.gate.outcome import Outcome

_SHOWN = 20
_SHOWN_OF_A_CAUSE = 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
# GitHub, Azure and TeamCity obey these wherever they stand in a line of the log.
_CI_COMMAND = re.compile(r"##(?=\w*\[)")


def inert(text: str, limit: int = 1200) -> str:
    """Users' text as part of one line, which no terminal or CI system takes for a command."""
    text = _CI_COMMAND.sub("## ", _CONTROL.sub(" ", text))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def summary_lines(outcome: Outcome, url: str | None) -> Iterator[str]:
    """Every line begins with words of ours, so users' text never begins one."""
    yield f"flakeband: {_headline(outcome)}"
    for group in outcome.groups[:_SHOWN]:
        yield from _group_lines(group, outcome, url)
    if outcome.groups[_SHOWN:]:
        yield f"  and {len(outcome.groups) - _SHOWN:,} more causes; --json lists them all"
    for note in _rerun_notes(outcome)[:_SHOWN]:
        yield f"  reruns: {inert(note)}"
    for obstacle in outcome.obstacles[:_SHOWN]:
        yield f"  NOT GREEN: {inert(obstacle)}"


def problem_lines(warnings: list[str], receipt: Receipt | None = None) -> Iterator[str]:
    receipt = receipt or Receipt()
    for text in receipt.errors:
        yield f"flakeband: error: {inert(text)}"
    said = list(receipt.errors)
    for text in [*warnings, *receipt.warnings]:
        if not any(earlier.startswith(text) for earlier in said):
            said.append(text)
            yield f"flakeband: warning: {inert(text)}"


def receipt_lines(
    receipt: Receipt, outcome: Outcome | None = None, url: str | None = None
) -> Iterator[str]:
    parts = [f"published {receipt.sent:,} of {receipt.attempts:,} attempts"]
    if receipt.spooled:
        parts.append(f"{receipt.spooled:,} wait in the spool for the next publish")
    if receipt.unspooled:
        parts.append(f"sent {receipt.unspooled:,} from the spool")
    yield f"flakeband: {'; '.join(parts)}"
    if url and outcome and outcome.jobs and receipt.sent:
        yield f"  job: {page_link(url, outcome.project, 'job', id=outcome.jobs[0][1].job_id)}"


def write_summary(outcome: Outcome, url: str | None, path: str | None) -> None:
    """Add the Markdown summary to the file, which on GitHub is the job's summary by default."""
    if path := path or os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8", errors="replace") as file:
                file.write(summary_markdown(outcome, url))
        except OSError as error:
            outcome.warnings.append(f"cannot write the summary to {path}: {error.strerror}")


def summary_markdown(outcome: Outcome, url: str | None) -> str:
    lines = [f"### flakeband: {_headline(outcome)}", ""]
    lines += [f"- **Not green:** {_code(text)}" for text in outcome.obstacles[:_SHOWN]]
    lines += [f"- Warning: {_code(text)}" for text in outcome.warnings[:_SHOWN]]
    lines += [f"- Reruns: {_code(text)}" for text in _rerun_notes(outcome)[:_SHOWN]]
    for group in outcome.groups[:_SHOWN]:
        lines += ["", f"**Cause:** {_code(_title(group))} {_code(_facts(group))}".rstrip()]
        lines += ["", "| | test | error | why | |", "|---|---|---|---|---|"]
        lines += [_row(member, outcome, url) for member in group.members[:_SHOWN]]
        if group.members[_SHOWN:]:
            lines += ["", f"And {len(group.members) - _SHOWN:,} more with this cause."]
    if outcome.groups[_SHOWN:]:
        lines += ["", f"And {len(outcome.groups) - _SHOWN:,} more causes."]
    return "\n".join([*lines, "", ""])


def summary_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "blocking": list(dict.fromkeys(decision.test_id for decision in outcome.blocking)),
        "excused": list(dict.fromkeys(decision.test_id for decision in outcome.excused)),
        "exit_code": outcome.exit_code,
        "obstacles": outcome.obstacles,
        "warnings": outcome.warnings,
        "decisions": {"blocking": outcome.blocking, "excused": outcome.excused},
        "causes": [group.cause for group in outcome.groups if group.cause],
        "reruns": outcome.reruns,
        "rerun_notes": outcome.rerun_notes,
        "project": outcome.project,
        "mode": outcome.mode,
        "list": outcome.list_source,
    }


def _headline(outcome: Outcome) -> str:
    jobs = [job for _, job in outcome.jobs]
    rerun_flakes = sum(each.result == "passed" for each in outcome.reruns)
    counts = {
        "blocking": len(outcome.blocking),
        "excused": len(outcome.excused),
        "passed on retry": sum(job.flaky for job in jobs) - rerun_flakes,
        "passed": sum(job.passed for job in jobs),
        "skipped": sum(job.skipped for job in jobs),
    }
    figures = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    verdict = f"blocked (exit {outcome.exit_code})" if outcome.exit_code else "may merge"
    return f"{verdict}: {figures or 'no tests were read'}"


def why_decided(decision: Decision, outcome: Outcome) -> str:
    why = decision.why
    for each in outcome.reruns:
        if each.test_id == decision.test_id and each.excused is None:
            why = f"{why}. {each.why}"
    if decision.would_excuse and outcome.mode not in decision.why:
        return f"{why} (mode quarantine would excuse it; the mode is {outcome.mode})"
    return why


def _rerun_notes(outcome: Outcome) -> list[str]:
    """With them, what reruns found and the policy's mode makes no decision of."""
    decided = {decision.test_id for decision in outcome.blocking + outcome.excused}
    return outcome.rerun_notes + [
        f"{each.test_id}: {each.why} Mode quarantine would block; the mode is {outcome.mode}."
        for each in outcome.reruns
        if each.test_id not in decided
    ]


def _group_lines(group: Group, outcome: Outcome, url: str | None) -> Iterator[str]:
    title, facts = _title(group), _facts(group)
    yield f"  cause: {inert(title)}"
    if facts:
        yield f"    about:  {inert(facts)}"
    for error in _unshown_errors(group):
        yield f"    also:   {inert(error, 200)}"
    for member in group.members[:_SHOWN_OF_A_CAUSE]:
        decision = member.decision
        yield f"    {'BLOCKS ' if member.blocks else 'excused'} {inert(decision.test_id)}"
        if member.error and not member.error.startswith(title):
            yield f"      error: {inert(member.error, 200)}"
        yield f"      why:   {inert(why_decided(decision, outcome))}"
        if url and (decision.evidence or not member.blocks):
            yield f"      see:   {page_link(url, outcome.project, 'test', id=decision.test_id)}"
    if rest := group.members[_SHOWN_OF_A_CAUSE:]:
        blocking = sum(member.blocks for member in rest)
        yield f"    and {len(rest):,} more, of which {blocking:,} block; --json lists them all"


def _title(group: Group) -> str:
    return (
        (group.members[0].error or group.cause.summary)[:200]
        if group.cause
        else group.members[0].error[:200] or "other"
    )


def _facts(group: Group) -> str:
    # A job that passes starts faster without it.
    from flakeband.triage.words import label_name, main_label, sentence

    facts = [f"{len(group.members):,} tests failed this way"] if group.members[1:] else []
    if cause := group.cause:
        # The cause was labelled before the gate, or its reruns, found it to be a flake.
        label = main_label(cause)
        if label and (group.blocks or label.label == "FLAKY" or label.source == "person"):
            facts.append(f"{label_name(label)}: {label.evidence}")
        said = [*map(sentence, facts)]
        if group.blocks and cause.routes:
            said.append(f"Goes to {', '.join(f'{r.to} ({r.why})' for r in cause.routes)}.")
        return " ".join(said)
    return " ".join(map(sentence, facts))


def _unshown_errors(group: Group) -> list[str]:
    """A few errors that only the tests past those shown have."""
    shown = {member.error for member in group.members[:_SHOWN_OF_A_CAUSE]}
    rest = Counter(member.error for member in group.members if member.error not in shown)
    return [f"{error} ({number:,} of them)" for error, number in rest.most_common(2) if error]


def _row(member: Judged, outcome: Outcome, url: str | None) -> str:
    decision = member.decision
    texts = map(_code, (decision.test_id, member.error[:200], why_decided(decision, outcome)))
    link = url and f"[history]({page_link(url, outcome.project, 'test', id=decision.test_id)})"
    cells = ["**blocks**" if member.blocks else "excused", *texts, link or ""]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _code(text: str) -> str:
    """A code span shows markup, links and mentions as they are."""
    text = inert(text).replace("`", "'").replace("\\|", "\\ |").strip()
    return f"`{text}`" if text else ""
