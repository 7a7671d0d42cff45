"""What a Faust agent does with one fetch: step, then store outputs, then store states."""

from collections.abc import Callable
from typing import Any, TypeVar

from flakeband.errors import FlakebandError, UnavailableError
from flakeband.events import Event
from flakeband.events.codec import UndecodableError, decode_record
from flakeband_services.runtime import metrics
from flakeband_services.runtime.cluster.clients import Clients, Record
from flakeband_services.runtime.cluster.faust_internals import StateStore, Term
from flakeband_services.runtime.cluster.readers import Tail, letter_for
from flakeband_services.runtime.cluster.topics import changelog_of
from flakeband_services.runtime.contract import Clock, Processor
from flakeband_services.runtime.dead_letters import lacking_policy, set_aside
from flakeband_services.runtime.folding import OPEN_STATES, Fold, open_envelope
from flakeband_services.runtime.policies import PolicyBook
from flakeband_services.runtime.supervisor import StoppedError, Supervisor

T = TypeVar("T")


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
        self._fold = Fold(processor, self._policies, lambda _keys: store.data)
        self._due: dict[str, int] = {}
        ends = self._persist(lambda: clients.ends([processor.topic]))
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
        self._policy_tail = self._persist(lambda: Tail(clients, clients.starts(["policies"])))

    def close(self) -> None:
        self._policy_tail.close()

    def handle(self, records: list[Any]) -> None:
        now = self._clock()
        due = [key for key, at in self._due.items() if at <= now][:OPEN_STATES]
        if not records and not due:
            return
        with metrics.BATCH_SECONDS.labels(self._processor.name).time():
            self._persist(self._read_policies)
            letters: list[Event] = []
            for record in records:
                if letter := self._step(record):
                    letters.append(letter)
                if self._fold.open_states >= OPEN_STATES:
                    self._checkpoint([])
            for key in due:
                self._fold.tick(key, now)
            self._checkpoint(letters)
        metrics.CONSUMED.labels(self._processor.name).inc(len(records))

    def _read_policies(self) -> None:
        for page in self._policy_tail.to_end():
            self._policies.add(page)

    def _step(self, record: Any) -> Event | None:
        try:
            event = decode_record(record.topic, record.key, record.value)
        except UndecodableError as error:
            return set_aside(letter_for(record, error, self._clock()))
        key = record.key.decode()
        if record.partition != self._clients.partition_of(record.topic, record.key):
            # Its offset would mean nothing to the key's state, which another worker may hold.
            wrong = UndecodableError("it is not on its key's partition; partition with murmur2")
            return set_aside(letter_for(record, wrong, self._clock()))
        if self._policies.lacks(event):
            return set_aside(lacking_policy(event, record.partition, record.offset, self._clock()))
        self._fold.step(key, record.offset, event)
        return None

    def _checkpoint(self, letters: list[Event]) -> None:
        outputs, states = self._fold.checkpoint()
        clients, changelog = self._clients, changelog_of(self._processor)
        records = clients.records_of(outputs + letters)
        self._persist(lambda: clients.send(records))

        changes = []
        for state in states:
            key = state.key.encode()
            changes.append(Record(changelog, clients.partition_of(changelog, key), key, state.data))
        reached = self._persist(lambda: clients.send(changes))
        for (key_text, due, data), change in zip(states, changes, strict=True):
            self._store.put(key_text, change.partition, data)
            if due is None:
                self._due.pop(key_text, None)
            else:
                self._due[key_text] = due
        self._store.reached |= {lane.partition: offset for lane, offset in reached.items()}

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
