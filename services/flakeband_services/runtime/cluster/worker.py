"""What a Faust agent does with one fetch: step, then store outputs, then store states."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from flakeband.broker import group_of
from flakeband.errors import FlakebandError, UnavailableError
from flakeband.events import DeadLetter, Event
from flakeband.events.codec import UndecodableError
from flakeband.events.terms import HOUR
from flakeband_services.runtime import metrics
from flakeband_services.runtime.chunks import owner_of
from flakeband_services.runtime.cluster.clients import Clients, Record
from flakeband_services.runtime.cluster.faust_internals import StateStore, Term
from flakeband_services.runtime.cluster.large_records import Joiner
from flakeband_services.runtime.cluster.lookahead import Lookahead, has_large_project
from flakeband_services.runtime.cluster.readers import Tail, event_of, is_tombstone, letter_for
from flakeband_services.runtime.cluster.topics import changelog_of
from flakeband_services.runtime.contract import Clock, Processor
from flakeband_services.runtime.dead_letters import set_aside
from flakeband_services.runtime.folding import Fold
from flakeband_services.runtime.policies import TOPICS as RULING_TOPICS
from flakeband_services.runtime.policies import PolicyBook
from flakeband_services.runtime.states import open_envelope
from flakeband_services.runtime.supervisor import StoppedError, Supervisor

T = TypeVar("T")
# States that one batch may hold decoded beside the cache.
OPEN_STATES = 10_000
# Behind a large project, the worker looks up to so many pages further ahead after each turn.
TURN_RECORDS, PAGES_A_TURN = 5_000, 4
# So that the list of a state's chunks fits in a record, however short they are.
MAX_STORED_BYTES = 40_000_000
# A key cannot go in parts, and some heads hold it twice. The longest test id takes 262,144.
MAX_KEY_BYTES = 400_000
# A dropped key leaves its offset for this long, in case its events come again.
DROPPED_MS = HOUR


class Worker:
    """Lives for one term. After any exception its cached states are ahead of the table.

    A kill between outputs and states repeats the outputs. One between states and the commit
    brings the events again, and each state skips those up to its offset.
    """

    def __init__(
        self,
        processor: Processor[Any],
        term: Term,
        store: StateStore,
        clients: Clients,
        supervisor: Supervisor,
        clock: Clock,
    ) -> None:
        self.term, self._processor, self._store = term, processor, store
        self._clients, self._supervisor, self._clock = clients, supervisor, clock
        self._policies = PolicyBook()
        self._due: dict[str, int] = {}
        self._joiner = Joiner(clients)
        self._lookahead = Lookahead(clients, group_of(processor.name), term.partitions)
        ends = self._persist(lambda: clients.ends([processor.topic]))
        stored_keys = []
        for key, state in store.data.items():
            envelope = open_envelope(state)
            processor.state.refuse_newer(envelope.state_version)
            if envelope.offset >= ends[processor.topic, store.partition_of[key]]:
                # New events would be taken for ones that it has seen.
                raise FlakebandError(
                    f"the {processor.name} state is ahead of topic {processor.topic}, which must "
                    f"have been recreated; delete {changelog_of(processor)} too"
                )
            if envelope.due is not None:
                self._due[key] = envelope.due
            if not envelope.dropped:
                stored_keys.append(key)
        self._fold = Fold(
            processor, self._policies, lambda _: store.data, clock, MAX_STORED_BYTES, stored_keys
        )
        self._policy_tail = self._persist(lambda: Tail(clients, clients.starts(RULING_TOPICS)))

    def close(self) -> None:
        self._policy_tail.close()
        self._joiner.close()
        self._lookahead.close()

    def handle(self, records: list[Any]) -> None:
        now = self._clock()
        due = [key for key, at in self._due.items() if at <= now][:OPEN_STATES]
        if not (crowded := has_large_project(records)):
            self._lookahead.close()
        if not records and not due:
            return
        with metrics.BATCH_SECONDS.labels(self._processor.name).time():
            self._persist(self._read_policies)
            dropped = {key for key in due if open_envelope(self._store.data[key]).dropped}
            self._forget(dropped, now)
            letters: list[Event] = []
            whole = self._persist(lambda: self._joiner.join(records))
            for start in range(0, len(whole), TURN_RECORDS):
                if crowded and not self.term.over:
                    self._let_small_projects_pass()
                letters += map(set_aside, self._step_all(whole[start : start + TURN_RECORDS]))
            for key in due:
                if key not in dropped:
                    self._fold.tick(key, self._store.partition_of[key], now)
            self._checkpoint(letters)
        metrics.CONSUMED.labels(self._processor.name).inc(len(records))

    def _let_small_projects_pass(self) -> None:
        early: list[Any] = []
        for _ in range(PAGES_A_TURN):
            chosen = self._persist(self._lookahead.next_page)
            early += chosen or ()
            if chosen is None or len(early) >= TURN_RECORDS:
                break
        if early:
            self._persist(self._read_policies)
            self._step_all(early)  # what cannot be read is set aside when its turn comes
            self._checkpoint([])

    def _step_all(self, records: list[Any]) -> list[DeadLetter]:
        """All are decoded first, which is kinder to the CPU's caches than taking turns."""
        sound, letters, fold = [], [], self._fold
        for record in records:
            try:
                if not is_tombstone(record):
                    sound.append((record, self._event_of(record)))
            except UndecodableError as error:
                letters.append(letter_for(record, error, self._clock()))
        for record, event in sound:
            fold.step(record.key.decode(), record.partition, record.offset, event)
            if fold.open_states >= OPEN_STATES:
                self._checkpoint([])
        return letters

    def _read_policies(self) -> None:
        for page in self._policy_tail.to_end():
            self._policies.add(page)

    def _event_of(self, record: Any) -> Event:
        event = event_of(record)
        if len(record.key) > MAX_KEY_BYTES:
            raise UndecodableError(f"its key is longer than {MAX_KEY_BYTES:,} bytes")
        if record.partition != self._clients.partition_of(record.topic, record.key):
            # Its offset would mean nothing to the key's state, which another worker may hold.
            raise UndecodableError("it is not on its key's partition; partition with murmur2")
        return event

    def _checkpoint(self, letters: list[Event]) -> None:
        outputs, states = self._fold.checkpoint()
        records = self._clients.records_of(outputs + letters)
        self._persist(lambda: self._clients.send(records))

        states = [s.due_at(self._clock() + DROPPED_MS) if s.dropped else s for s in states]
        changes = self._write_changelog({state.key: state.data for state in states})
        for state, change in zip(states, changes, strict=True):
            self._store.put(state.key, change.partition, state.data)
            if state.due is None:
                self._due.pop(state.key, None)
            else:
                self._due[state.key] = state.due

    def _forget(self, dropped: set[str], now: int) -> None:
        """Delete what is left of dropped keys, once none of their events can come again."""
        if not dropped:
            return
        store, topic = self._store, self._processor.topic
        committed = self._persist(lambda: self._clients.committed(group_of(self._processor.name)))
        done = [
            key
            for key in dropped
            if open_envelope(store.data[key]).offset
            < committed.get((topic, store.partition_of[key]), 0)
        ]
        self._write_changelog(dict.fromkeys(done))
        self._due |= dict.fromkeys(dropped, now + DROPPED_MS)
        for key in done:
            store.remove(key)
            del self._due[key]

    def _write_changelog(self, states: Mapping[str, bytes | None]) -> list[Record]:
        clients, changelog = self._clients, changelog_of(self._processor)
        changes = [
            Record(
                changelog,
                clients.partition_of(changelog, owner_of(key).encode()),
                key.encode(),
                data,
            )
            for key, data in states.items()
        ]
        reached = self._persist(lambda: clients.send(changes))
        self._store.reached |= {lane.partition: offset for lane, offset in reached.items()}
        return changes

    def _persist(self, work: Callable[[], T]) -> T:
        """Retry while the broker is away, unless the partitions have meanwhile been taken."""

        def attempt() -> T:
            try:
                return work()
            except UnavailableError:
                if self.term.over:
                    raise StoppedError from None
                raise

        return self._supervisor.persist(self._processor.name, attempt, UnavailableError)
