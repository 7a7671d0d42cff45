"""What `diagnose` and `stress` share: their options, consent, and the server's part."""

import re
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

import click
import msgspec

from flakeband.api.answers import TestDetail
from flakeband.api.client import Client, RefusedError, project_path
from flakeband.api.orders import InvestigationReport
from flakeband.api.words import one_line
from flakeband.cli.options import json_option
from flakeband.cli.policy_file import load_policy
from flakeband.cli.remote import actor_option
from flakeband.diagnosis.model import Trial
from flakeband.errors import FlakebandError, UnavailableError
from flakeband.events import Reproduction
from flakeband.policy import Policy
from flakeband.reruns.standing import withheld_consent
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.delivery.connection import ServerConnection
from flakeband.sidecar.experiments.experiment import Experiment
from flakeband.sidecar.experiments.lab import Lab
from flakeband.sidecar.experiments.listing import find_test, list_tests
from flakeband.sidecar.intake import Intake
from flakeband.sidecar.no_server import local_policy_file
from flakeband.sidecar.settings import Settings

Answer = TypeVar("Answer")
_TIME_ZONE = re.compile(r"[A-Za-z][\w+-]*(?:/[\w+-]+){0,2}")


class WithTestCommand(click.Command):
    """Takes what follows `--` as `command`, which click would add to the tests."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        if not args[end + 1 :]:
            raise click.UsageError("give the test command after --, as in: -- pytest", ctx)
        ctx.params["command"] = args[end + 1 :]
        return rest


def shared_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        actor_option,
        click.option("--tier", help="dev, ci_runner or target_hw. [FLAKEBAND_TIER]"),
        click.option("--suite", help="The prefix of the test ids on the server. [FLAKEBAND_SUITE]"),
        click.option("--project", help="The project. [FLAKEBAND_PROJECT]"),
        click.option("--url", help="The server. [FLAKEBAND_URL]"),
        click.option("--no-server", is_flag=True, help="Use no server; obey ./flakeband.toml."),
        click.option("--report", "patterns", multiple=True, metavar="GLOB", help="Its reports."),
        click.option("--rerun-command", metavar="'CMD {tests}'", help="For any other runner."),
        click.option(
            "--time-limit",
            type=click.FloatRange(0, 10**6, min_open=True),
            default=600,
            show_default=True,
            metavar="SECONDS",
            help="Stop after this long, and say what is known by then.",
        ),
    ):
        function = option(function)
    return function


def say(text: str) -> None:
    click.echo(one_line(text), err=True)


class Investigator:
    """Test ids are the reports' here. The `--suite` is added on the way to the server."""

    def __init__(
        self,
        *,
        command: Sequence[str],
        patterns: Sequence[str],
        rerun_command: str | None,
        no_server: bool,
        actor: str,
        **given: str | None,
    ) -> None:
        settings = Settings.of(**given)
        self.intake, self._actor, self._patterns = Intake(Context(settings)), actor, patterns
        self.lab = Lab(command, patterns, self.intake, rerun_command=rerun_command)
        url = None if no_server else settings.page_url
        self._client = Client(url, timeout=20) if url else None
        self._policy = self._local_policy() if no_server else self._servers_policy(settings)
        self._tier = self.intake.context.fields.get("env_tier")
        self._options = [f"--{name}={value}" for name, value in given.items() if value]
        self._options += ["--no-server"] if no_server else []
        self._options += [f"--report={pattern}" for pattern in patterns]
        self._options += [f"--rerun-command={rerun_command}"] if rerun_command else []

    def find(self, names: Sequence[str], seconds: float) -> list[str]:
        """The ids of these tests, if all of them may be repeated."""
        restricted = self._tier == "target_hw" or any(
            rule.retryable is False for rule in self._policy.tests
        )
        list_tests(self.lab, self._patterns, self.intake, seconds, may_run_all=not restricted)
        tests = [find_test(self.lab, name.removeprefix(self.intake.prefix)) for name in names]
        for test_id in tests:
            if why := self.refusal(test_id):
                raise FlakebandError(one_line(why))
        return tests

    def refusal(self, test_id: str) -> str | None:
        for each in (test_id, *self.lab.along([test_id])):
            if why := withheld_consent(self.intake.prefix + each, self._tier, self._policy):
                along = "" if each == test_id else f", which runs along with {test_id},"
                return f"{each}{along} may not be repeated: {why}"
        return None

    def usable(self, test_ids: Sequence[str]) -> list[str]:
        """Those that this command has, and that may be repeated."""
        known = self.lab.order.cases(each.removeprefix(self.intake.prefix) for each in test_ids)
        return [case.test_id for case in known if not self.refusal(case.test_id)]

    def recorded(self, test_id: str) -> Reproduction:
        """How it last failed in CI. Its command is never used."""
        found = self._ask(Reproduction, "test/reproduction", test_id) or Reproduction()
        if not _TIME_ZONE.fullmatch(found.time_zone or ""):
            found.time_zone = None
        return found

    def detail(self, test_id: str) -> TestDetail | None:
        return self._ask(TestDetail, "test", test_id)

    def tell_server(self, test_id: str, **fields: Any) -> None:
        if not self._client:
            return
        report = InvestigationReport(
            test_id=self.intake.prefix + test_id,
            actor=self._actor,
            commit_sha=self.intake.context.fields.get("commit_sha"),
            **fields,
        )
        report.sentence = self.intake.redact(report.sentence)[:2000]
        report.reproduce = report.reproduce and self.intake.redact(report.reproduce)[:8000]
        report.tests = [self.intake.prefix + each for each in report.tests[:100]]
        try:
            self._client.send("POST", self._path("test/investigation"), report)
        except FlakebandError as error:
            say(f"The server does not have this result: {error}")

    def experiment(self, trial: Trial, tests: Sequence[str], seconds: float) -> Experiment:
        variables = {"TZ": trial.time_zone} if trial.time_zone else {}
        if self.lab.rerun_command and trial.seeds.get("hash", "").isdigit():
            variables["PYTHONHASHSEED"] = trial.seeds["hash"]
        return Experiment(
            tests,
            times=trial.times,
            one_process=trial.one_process,
            only_their_files=True,
            seeds=trial.seeds,
            variables=variables,
            seconds=seconds,
        )

    def shell_command(self, trial: Trial, test_id: str) -> str:
        """The runner's own command where it can make the trial, and otherwise `stress`."""
        lab = self.lab
        experiment = self.experiment(trial, [*trial.before, test_id], 0)
        cases, variables, words = lab.order.cases(experiment.tests), {**experiment.variables}, None
        if trial.times == 1 and not trial.load:
            if lab.rerun_command:
                words = lab.rerun_command.words(cases)
            elif lab.driver and (
                launch := lab.driver.by_hand(lab.command, lab.choice(experiment, cases, 1))
            ):
                words, variables = launch.command, launch.variables | variables
        if not words:
            program = (
                ["flakeband"] if shutil.which("flakeband") else [sys.executable, "-m", "flakeband"]
            )
            words = [*program, "stress", test_id, f"--times={trial.times}", *self._options]
            words += [f"--after={each}" for each in trial.before]
            words += [f"--seed={name}={seed}" for name, seed in trial.seeds.items()]
            words += ["--load"] * trial.load + ["--one-process"] * trial.one_process
            words += ["--", *lab.command]
        settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        return " ".join([*settings, shlex.join(words)])

    def _ask(self, kind: type[Answer], path: str, test_id: str) -> Answer | None:
        if not self._client:
            return None
        try:
            answer = self._client.get(self._path(path), id=self.intake.prefix + test_id)
            return msgspec.json.decode(answer, type=kind)
        except (FlakebandError, msgspec.DecodeError) as error:
            if not (isinstance(error, RefusedError) and error.status == HTTPStatus.NOT_FOUND):
                say(f"Going on without what the server knows of it: {error}")
            return None

    def _path(self, path: str) -> str:
        return project_path(self.intake.context.project, path)

    def _servers_policy(self, settings: Settings) -> Policy:
        listing = ServerConnection(settings).listing(self.intake.context.project)
        if listing.source == "none":
            raise UnavailableError(
                f"the policy says which tests may be repeated, and it cannot be had "
                f"({listing.problem}); if there is no server, add --no-server"
            )
        return listing.content.policy

    def _local_policy(self) -> Policy:
        checkout = self.intake.context.checkout
        file = local_policy_file(checkout.folder, checkout.root)
        return load_policy(file) if file else Policy()
