"""The rules that label a cause: its text says what kind of thing broke, and history says when."""

import re
from collections.abc import Collection, Iterator

from flakeband.events import Cluster, Labelled
from flakeband.events.terms import RootCause
from flakeband.events.triage import Fact, Label
from flakeband.failures.symptoms import Symptom, place

# From here a label is acted on. Below it, it is only shown.
CONFIDENT = 0.5

# Matched against the error with its numbers masked as #.
_SIGNS: tuple[tuple[Label, float, str], ...] = (
    (
        "INFRASTRUCTURE",
        0.9,
        r"connection.?(refused|reset|aborted|error|closed)|ConnectException|broken.?pipe"
        r"|\bE(CONN\w+|ADDRINUSE|NOTFOUND|AI_AGAIN|NOSPC|MFILE|PIPE|TIMEDOUT)\b|socket hang up"
        r"|unknown.?host|no such host|name resolution|name or service not known|no route to host"
        r"|network is unreachable|no space left|disk quota|address already in use"
        r"|too many (open files|requests|connections)|service unavailable|bad gateway|连接被?拒绝",
    ),
    (
        "INFRASTRUCTURE",
        0.7,
        r"timed.?out|time.?out(error|exception|expired)|timeout (of |after )?#|i/o timeout"
        r"|deadline.?exceeded|out.?of.?memory|\bMemoryError|cannot allocate memory|\boom.?kill"
        r"|SIGKILL|signal: killed|超时",
    ),
    (
        "ENVIRONMENT",
        0.85,
        r"ModuleNotFound|ImportError|cannot find (module|package)|NoClassDefFound|ClassNotFound"
        r"|UnsatisfiedLink|DllNotFound|UnsupportedClassVersion|cannot open shared object"
        r"|command not found|executable (file )?(not found|doesn't exist)|spawn\w* \S+ ENOENT"
        r"|no such device|(device|board|driver|gpu)s? .{0,20}(not found|missing|not available)"
        r"|could not open port|/dev/.{0,40}no such file|no such file.{0,40}/dev/"
        r"|environment variable|permission.?(denied|error)|\bEACCES\b",
    ),
)
_PATTERNS = [(label, sure, re.compile(sign, re.IGNORECASE)) for label, sure, sign in _SIGNS]
_FIXTURE = re.compile(
    r"(?i)failed on (setup|teardown)|fixture .* not found|\b(before|after) ?(each|all)\W+hook"
)
_FIXTURE_FUNCTION = re.compile(r"(?i)(^|\.)(set_?up|tear_?down)\w*$")
# Mistakes that the test's own line can make without the product's help.
_SLIP = re.compile(r"NameError|ReferenceError|SyntaxError|UnboundLocalError|is not defined")

_DEFECTS: tuple[Label, ...] = "REGRESSION", "NEW_BUG"
_HISTORY: dict[Fact, Labelled] = {
    "passed_on_retry": Labelled("FLAKY", 0.95, "it passed on a retry"),
    "known_flake": Labelled("FLAKY", 0.9, "its tests are known to flake in this way"),
    "comes_and_goes": Labelled("FLAKY", 0.7, "it keeps coming and going on the default branch"),
    "flagged_board": Labelled("ENVIRONMENT", 0.9, "it happened on a board that is flagged as bad"),
}


def by_rules(failure: Symptom, facts: Collection[Fact], explained: float = 0) -> list[Labelled]:
    """`explained` is how sure someone else already is of what the cause is."""
    found = [*(_HISTORY[fact] for fact in facts if fact in _HISTORY), *_by_text(failure, facts)]
    # Whatever nothing else explains is the product's fault. What is explained still may be.
    explained = max([explained, *(each.confidence for each in found)])
    if explained < 0.85:
        found += _defect(facts, 0.4 if explained >= CONFIDENT else 0.8)
    return ranked(found)


def in_view_of_the_change(labels: list[Labelled], cause: Cluster) -> list[Labelled]:
    """What changed under the tests explains a failure that nothing else does."""
    sure = acted_on(labels)
    if not set(sure) <= {*_DEFECTS}:
        return labels
    if cause.drift:
        drift = Labelled("ENVIRONMENT", 0.8, f"it began when {cause.drift}", drift=True)
        return ranked([drift, *(each for each in labels if each.label not in _DEFECTS)])
    if cause.tests_untouched and not sure:
        # All that a gate knows, and all that the server does in a project's first job.
        why = "the change left these tests as they were, and they are not known to fail without it"
        return ranked([Labelled("REGRESSION", 0.6, why), *labels])
    return labels


def by_verdict(root_cause: RootCause, facts: Collection[Fact]) -> list[Label]:
    """What a verdict on a test says about the cause that it last failed by."""
    main: Label = "ENVIRONMENT"
    if root_cause == "defect":
        main = "REGRESSION" if "used_to_pass" in facts else "NEW_BUG"
    return [main, "FLAKY"] if {"passed_on_retry", "known_flake"} & set(facts) else [main]


def ranked(labels: Collection[Labelled]) -> list[Labelled]:
    """The most confident first, and each label once."""
    best: dict[Label, Labelled] = {}
    for each in sorted(labels, key=lambda each: -each.confidence):
        best.setdefault(each.label, each)
    return list(best.values())


def acted_on(labels: Collection[Labelled]) -> list[Label]:
    return [each.label for each in labels if each.confidence >= CONFIDENT]


def _by_text(failure: Symptom, facts: Collection[Fact]) -> Iterator[Labelled]:
    if failure.reason == "SYNC_ERR":
        yield Labelled("ENVIRONMENT", 0.85, "the clocks were out of step")
        return
    for label, confidence, sign in _PATTERNS:
        if said := sign.search(failure.error):
            # An assertion may only be quoting what it expected.
            quoted = failure.reason == "ASSERTION" and "expected" in failure.error.lower()
            why = f"the error says “{_unmasked(said[0], failure.real_error)}”"
            yield Labelled(label, 0.4 if quoted else confidence, why)
            if not quoted:
                return
    if failure.product_frames:
        return
    in_fixture = any(_FIXTURE_FUNCTION.search(frame.function) for frame in failure.frames)
    where = f" at {place(failure.frames[0])}" if failure.frames else ""
    if in_fixture or _FIXTURE.search(failure.error):
        yield Labelled("TEST_BUG", 0.7, f"a fixture failed{where}, before any product code")
    elif failure.frames and _SLIP.search(failure.error):
        yield Labelled("TEST_BUG", 0.8, f"the test's own code is wrong{where}")
    elif failure.frames and failure.reason != "ASSERTION":
        # The product may have handed the test a bad value, unless the test is what changed.
        edited = "test_changed" in facts
        why = f"raised by the test's own code{where}"
        yield Labelled("TEST_BUG", 0.7 if edited else 0.4, why + ", which was edited" * edited)


def _unmasked(words: str, real_error: str) -> str:
    """These words of the masked error, as the test wrote them."""
    pattern = r"\S+".join(map(re.escape, re.split("[#…]+", words)))
    found = re.search(pattern, " ".join(real_error.split()))
    return found[0] if found else words.replace("#", "…")


def _defect(facts: Collection[Fact], confidence: float) -> list[Labelled]:
    if "used_to_pass" in facts:
        return [Labelled("REGRESSION", confidence, "its tests used to pass")]
    if "never_passed" in facts:
        return [Labelled("NEW_BUG", confidence, "none of its tests has been seen to pass")]
    return []
