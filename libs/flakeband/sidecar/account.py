"""The gate's account of a job: for a log, as a Markdown summary, and as JSON."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flakeband.links import page_link
from flakeband.quarantine.gate import Decision
from flakeband.scoring.signature import summary
from flakeband.sidecar.gating import Outcome
from flakeband.sidecar.link import Receipt

_SHOWN = 20
_SHOWN_IN_SUMMARY = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
# GitHub, Azure and TeamCity obey these wherever they stand in a line of the log.
_CI_COMMAND = re.compile(r"##(?=\w*\[)")


def inert(text: str, limit: int = 1200) -> str:
    """Users' text as part of one line, which no terminal or CI system takes for a command."""
    text = _CI_COMMAND.sub("## ", _CONTROL.sub(" ", text))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def account_lines(outcome: Outcome, url: str | None) -> Iterator[str]:
    """Every line begins with words of ours, so users' text never begins one."""
    yield f"flakeband: {_headline(outcome)}"
    errors = _errors(outcome)
    for label, decisions in (("BLOCKS ", outcome.blocking), ("excused", outcome.excused)):
        for decision in decisions[:_SHOWN]:
            yield f"  {label} {inert(decision.test_id)}"
            if error := errors.get((decision.test_id, decision.signature)):
                yield f"    error: {inert(error, 200)}"
            yield f"    why:   {inert(_why(decision, outcome))}"
            if url and (decision.evidence or label == "excused"):
                yield f"    see:   {page_link(url, outcome.project, 'test', id=decision.test_id)}"
        if decisions[_SHOWN:]:
            yield f"  {label} and {len(decisions) - _SHOWN:,} more; --json lists them all"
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
    """Add the Markdown account to the file, which on GitHub is the job's summary by default."""
    if path := path or os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8", errors="replace") as file:
                file.write(account_markdown(outcome, url))
        except OSError as error:
            outcome.warnings.append(f"cannot write the summary to {path}: {error.strerror}")


def account_markdown(outcome: Outcome, url: str | None) -> str:
    lines = [f"### flakeband: {_headline(outcome)}", ""]
    lines += [f"- **Not green:** {_code(text)}" for text in outcome.obstacles[:_SHOWN]]
    lines += [f"- Warning: {_code(text)}" for text in outcome.warnings[:_SHOWN]]
    rows = [("**blocks**", d) for d in outcome.blocking] + [("excused", d) for d in outcome.excused]
    if rows:
        lines += ["", "| | test | error | why | |", "|---|---|---|---|---|"]
    errors = _errors(outcome)
    for label, decision in rows[:_SHOWN_IN_SUMMARY]:
        error = errors.get((decision.test_id, decision.signature), "")
        texts = [_code(text) for text in (decision.test_id, error[:200], _why(decision, outcome))]
        link = url and page_link(url, outcome.project, "test", id=decision.test_id)
        cells = [label, *texts, f"[history]({link})" if link else ""]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    if rows[_SHOWN_IN_SUMMARY:]:
        lines += ["", f"And {len(rows) - _SHOWN_IN_SUMMARY:,} more."]
    return "\n".join([*lines, "", ""])


def account_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "blocking": list(dict.fromkeys(decision.test_id for decision in outcome.blocking)),
        "excused": list(dict.fromkeys(decision.test_id for decision in outcome.excused)),
        "exit_code": outcome.exit_code,
        "obstacles": outcome.obstacles,
        "warnings": outcome.warnings,
        "decisions": {"blocking": outcome.blocking, "excused": outcome.excused},
        "project": outcome.project,
        "mode": outcome.mode,
        "list": outcome.list_source,
    }


def _headline(outcome: Outcome) -> str:
    jobs = [job for _, job in outcome.jobs]
    counts = {
        "blocking": len(outcome.blocking),
        "excused": len(outcome.excused),
        "passed on retry": sum(job.flaky for job in jobs),
        "passed": sum(job.passed for job in jobs),
        "skipped": sum(job.skipped for job in jobs),
    }
    figures = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    verdict = f"blocked (exit {outcome.exit_code})" if outcome.exit_code else "may merge"
    return f"{verdict}: {figures or 'no tests were read'}"


def _why(decision: Decision, outcome: Outcome) -> str:
    if decision.would_excuse and outcome.mode not in decision.why:
        return f"{decision.why} (mode quarantine would excuse it; the mode is {outcome.mode})"
    return decision.why


def _errors(outcome: Outcome) -> dict[tuple[str, str | None], str]:
    return {
        (attempt.test_id, attempt.signature): _first_line(attempt.error_message)
        or summary(attempt.error_message, attempt.stack_trace)
        for attempts, _ in outcome.jobs
        for attempt in attempts
        if attempt.status == "fail" and (attempt.error_message or attempt.stack_trace)
    }


def _first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0]


def _code(text: str) -> str:
    """A code span shows markup, links and mentions as they are."""
    text = inert(text).replace("`", "'").replace("\\|", "\\ |").strip()
    return f"`{text}`" if text else ""
