"""Learn a command's tests where no first command has run, and find one by name."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from flakeband.errors import FlakebandError
from flakeband.runners.driver import LOG
from flakeband.runners.invocation import Invocation
from flakeband.sidecar.experiments import first_command
from flakeband.sidecar.experiments.lab import Lab, last_words
from flakeband.sidecar.experiments.running_order import RunningOrder
from flakeband.sidecar.intake import Intake
from flakeband.sidecar.process import run_quietly


def list_tests(
    lab: Lab, patterns: Sequence[str], intake: Intake, seconds: float, *, may_run_all: bool
) -> None:
    """Sets `lab.order`. A runner that cannot list its tests has to run them all, once."""
    if not lab.driver and not lab.rerun_command:
        raise FlakebandError(str(lab.cannot_choose))
    with TemporaryDirectory(prefix="flakeband-") as temporary:
        folder = Path(temporary)
        if lab.driver and (launch := lab.driver.listing(lab.command, folder)):
            variables = first_command.shared_variables(intake, folder) | launch.variables
            try:
                run_quietly(launch.command, variables, folder / LOG, seconds)
            except OSError as error:
                raise FlakebandError(f"cannot run {launch.command[0]}: {error.strerror}") from error
            reports = first_command.tidied(lab.driver.read_listing(folder), intake)
            lab.order = RunningOrder(reports, listed=True)
            if not lab.order.tests:
                raise FlakebandError(
                    intake.redact(f"the command lists no test{last_words(folder)}")
                )
            return
    if may_run_all:
        inputs = lab.run_first(Invocation(command=lab.command), keep_stdout=True)
    else:
        inputs, _ = first_command.read_fresh(patterns, {}, intake)
        lab.order = RunningOrder(inputs.reports)
        inputs.errors.append(
            "some tests may not be repeated, so the whole command is not run to learn their "
            "names; run it once yourself, and leave its report in place"
        )
    if not lab.order.tests:
        raise FlakebandError("; ".join(inputs.errors) or "the command's report holds no test")


def find_test(lab: Lab, name: str) -> str:
    """The id of the test with this id or runner's name, or of the only one that ends so."""
    tests = lab.order.tests
    found = [case for case in tests if name.removeprefix("./") in (case.test_id, case.name)]
    if not found and lab.driver:
        for case in (found := lab.driver.unlisted(name, tests)):
            lab.order.add(case, beside=lab.driver.along([case], tests)[0])
    endings = f"::{name}", f"/{name}"
    found = found or [
        case
        for case in tests
        if case.test_id.endswith(endings) or (case.name or "").endswith(endings)
    ]
    if len(found) > 1:
        some = ", ".join(case.test_id for case in found[:5])
        raise FlakebandError(f"{name!r} fits {len(found)} tests, such as {some}; name one")
    if not found:
        near = [case.test_id for case in tests if name.rpartition("::")[2] in case.test_id]
        hint = f"; it has {', '.join(near[:5])}" if near else ""
        raise FlakebandError(f"none of the command's {len(tests):,} tests is {name!r}{hint}")
    return found[0].test_id
