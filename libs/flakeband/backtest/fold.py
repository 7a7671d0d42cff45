"""Run the processors over stamped jobs, with no log, store or clock."""

from collections.abc import Iterable, Sequence

from flakeband.changes import NO_CHANGE, Change
from flakeband.events import (
    Attempt,
    Command,
    Event,
    Job,
    QuarantineList,
    Scorecard,
)
from flakeband.policy import Policy
from flakeband.quarantine.entries import entry_of
from flakeband.quarantine.gate import Ruling, decide, failures
from flakeband.scoring import scorer
from flakeband.scoring.card import Card
from flakeband.scoring.scorecard import scorecard, standing
from flakeband.triage import project as projects


class Backtest:
    def __init__(self, policy: Policy | None = None) -> None:
        self.policy = policy or Policy()
        self._cards: dict[str, dict[str, Card]] = {}
        self._projects: dict[str, projects.Project] = {}
        self._written: dict[tuple[str, str], Scorecard] = {}

    def gate(self, attempts: Sequence[Attempt], change: Change = NO_CHANGE) -> Ruling:
        """What a gate would say with the list as it stands. It learns nothing."""
        project = attempts[0].project
        cards = self._cards.get(project, {})
        tests = {test for test, *_ in failures(attempts)}
        if self.policy.mode == "block":
            tests.update(test for test, card in cards.items() if card.band == "red")
        return decide(attempts, self.listing(project, tests), change)

    def listing(self, project: str, tests: Iterable[str]) -> QuarantineList:
        """The list as it stands, for these tests."""
        cards = self._cards.get(project, {})
        shown = [standing(cards[test], self.policy) for test in sorted(tests) if test in cards]
        listed = [entry for entry in map(entry_of, shown) if entry.listed]
        return QuarantineList(project=project, policy=self.policy, entries=listed)

    def learn(self, attempts: Sequence[Attempt | Command], job: Job | None = None) -> list[Event]:
        """Take one project's events. Returns transitions, findings and the suite's changes."""
        outputs: list[Event] = []
        queue = list(attempts)
        cards = self._cards.setdefault(attempts[0].project, {}) if attempts else {}
        step, policies = scorer.step, self._policy
        for event in queue:
            cards[event.test_id], emitted = step(cards.get(event.test_id), event, policies)
            for output in emitted:
                if isinstance(output, Scorecard):
                    self._written[output.project, output.test_id] = output
                elif isinstance(output, Command):
                    queue.append(output)
                else:
                    outputs.append(output)
        if job is not None:
            known = self._projects.get(job.project)
            self._projects[job.project], emitted = projects.step(known, job, policies)
            outputs += emitted
        return outputs

    def card(self, project: str, test_id: str) -> Card:
        return self._cards[project][test_id]

    def scorecards(self) -> list[Scorecard]:
        """The newest scorecard that a server would hold for each test."""
        watched = {
            (project, test): scorecard(card, self.policy)
            for project, cards in self._cards.items()
            for test, card in cards.items()
            if card.watched
        }
        return [card for _, card in sorted((self._written | watched).items())]

    def _policy(self, _project: str, _version: int) -> Policy:
        return self.policy
