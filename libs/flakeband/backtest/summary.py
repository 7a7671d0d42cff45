"""What a policy would have done over a history. Its memory follows tests, not attempts."""

from collections import Counter, deque
from collections.abc import Sequence

from msgspec import Struct

from flakeband.backtest.fold import Backtest
from flakeband.events import Attempt, BandTransition, Event, Finding, Job
from flakeband.quarantine.gate import Decision, Ruling

OPEN_EXCUSES = 12
MAX_EXAMPLES = 200


class Held(Struct):
    test_id: str
    first_at: int
    why: str
    times: int = 0
    excused: int = 0
    still_held: bool = True


class Suspect(Struct):
    """An excused failure that later looked real."""

    test_id: str
    job_id: str
    at: int
    why: str = ""


class NotFlaky(Struct):
    """A test that was broken or in drift, with the last time that it was."""

    test_id: str
    why: str
    failures: int = 0


class Summary(Struct):
    jobs: int = 0
    attempts: int = 0
    red_jobs: int = 0
    # Red jobs in which every failure would have been excused.
    saved_jobs: int = 0
    failures: int = 0
    excused: int = 0
    blocked_by_rule: dict[str, int] = {}
    incidents: int = 0
    held: dict[str, Held] = {}
    not_flaky: dict[str, NotFlaky] = {}
    suspect_count: int = 0
    suspects: list[Suspect] = []
    bad_boards: dict[str, str] = {}


class Summariser:
    """In modes that excuse nothing yet, it counts what mode `quarantine` would excuse."""

    def __init__(self, backtest: Backtest) -> None:
        self.summary = Summary()
        self._backtest = backtest
        # Excused failures, by test, whose branch and environment have not seen a pass since.
        self._open: dict[str, deque[tuple[tuple[str | None, str], Suspect]]] = {}

    def note(
        self, attempts: Sequence[Attempt], job: Job, ruling: Ruling, outputs: Sequence[Event]
    ) -> None:
        summary = self.summary
        failing = [d for d in ruling.blocking if d.rule != "unclaimed_red"]
        excused = ruling.excused + [d for d in failing if d.would_excuse]
        blocking = [d for d in failing if not d.would_excuse]
        summary.jobs += 1
        summary.attempts += len(attempts)
        summary.red_jobs += bool(excused or blocking)
        summary.saved_jobs += bool(excused and not blocking)
        summary.incidents += any(failure.incident for failure in job.failures)
        summary.failures += len(excused) + len(blocking)
        summary.excused += len(excused)
        rules = Counter(summary.blocked_by_rule) + Counter(d.rule for d in blocking)
        summary.blocked_by_rule = dict(rules.most_common())
        branch = None if job.default_branch else job.branch or job.change_id
        self._close_passed(attempts, branch)
        for decision in excused:
            self._note_excuse(decision, job, branch)
        for decision in excused + blocking:
            self._look_back(decision, job, branch)
        for output in outputs:
            self._note_output(output)

    def _close_passed(self, attempts: Sequence[Attempt], branch: str | None) -> None:
        opened = self._open
        for attempt in [a for a in attempts if a.test_id in opened and a.status == "pass"]:
            self._take(attempt.test_id, (branch, attempt.env_id))

    def _take(self, test_id: str, line: tuple[str | None, str]) -> list[Suspect]:
        items = self._open.get(test_id, ())
        taken = [suspect for where, suspect in items if where == line]
        if taken:
            self._open[test_id] = deque((i for i in items if i[0] != line), OPEN_EXCUSES)
        return taken

    def _note_excuse(self, decision: Decision, job: Job, branch: str | None) -> None:
        if held := self.summary.held.get(decision.test_id):
            held.excused += 1
        opened = self._open.setdefault(decision.test_id, deque(maxlen=OPEN_EXCUSES))
        suspect = Suspect(decision.test_id, job.job_id, job.started_at)
        opened.append(((branch, decision.env_id), suspect))

    def _look_back(self, decision: Decision, job: Job, branch: str | None) -> None:
        status = self._backtest.state(job.project, decision.test_id).status
        causes = [cause for cause in status.diagnoses if cause.env_id == decision.env_id]
        if causes:
            why = causes[0].detail
            seen = self.summary.not_flaky.setdefault(
                decision.test_id, NotFlaky(decision.test_id, why)
            )
            seen.why, seen.failures = why, seen.failures + 1
            self._suspect(self._take(decision.test_id, (None, decision.env_id)), why)
        if decision.rule == "repeated":
            why = f"{branch or 'the default branch'} went on failing this way"
            self._suspect(self._take(decision.test_id, (branch, decision.env_id)), why)

    def _suspect(self, suspects: list[Suspect], why: str) -> None:
        for suspect in suspects:
            suspect.why = why
        self.summary.suspect_count += len(suspects)
        self.summary.suspects = (self.summary.suspects + suspects)[-MAX_EXAMPLES:]

    def _note_output(self, output: Event) -> None:
        summary = self.summary
        if isinstance(output, BandTransition):
            if changes_quarantine(output):
                test = output.test_id
                held = summary.held.setdefault(test, Held(test, output.at, output.why))
                held.times += output.quarantined
                held.still_held = output.quarantined
        elif isinstance(output, Finding) and output.kind == "board_flagged" and output.hardware_id:
            summary.bad_boards[output.hardware_id] = output.summary


def changes_quarantine(transition: BandTransition) -> bool:
    return transition.quarantined != (transition.from_band in ("orange", "red"))
