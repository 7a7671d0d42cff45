"""The `flakeband` command. A subcommand's module is imported only when it runs."""

import sys
from pkgutil import resolve_name
from typing import Any

import click

from flakeband.errors import FlakebandError

COMMANDS = {
    "audit": "flakeband.cli.lifecycle:audit",
    "budget": "flakeband.cli.budget:budget",
    "claim": "flakeband.cli.lifecycle:claim",
    "cluster": "flakeband.cli.cluster:cluster",
    "dead-letters": "flakeband.cli.dead_letters:dead_letters",
    "doctor": "flakeband.cli.doctor:doctor",
    "export": "flakeband.cli.export:export",
    "gate": "flakeband.cli.gate:gate",
    "init": "flakeband.cli.init:init",
    "label": "flakeband.cli.triage:label",
    "list": "flakeband.cli.lists:list_tests",
    "parse": "flakeband.cli.parse:parse",
    "policy": "flakeband.cli.policy:policy",
    "publish": "flakeband.cli.publish:publish",
    "quarantine": "flakeband.cli.lifecycle:quarantine",
    "rebuild": "flakeband.cli.rebuild:rebuild",
    "release": "flakeband.cli.lifecycle:release",
    "rename": "flakeband.cli.lifecycle:rename",
    "replay": "flakeband.cli.replay:replay",
    "review": "flakeband.cli.review:review",
    "run": "flakeband.cli.run:run",
    "show": "flakeband.cli.show:show",
    "subscribe": "flakeband.cli.subscribe:subscribe",
    "top": "flakeband.cli.top:top",
    "train": "flakeband.cli.train:train",
    "triage": "flakeband.cli.triage:triage",
    "verdict": "flakeband.cli.lifecycle:verdict",
}
EXTRAS = {"flakeband_services": "server", "flakeband_skills": "skills"}


def _added_commands() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="flakeband.commands")}


def _needs_extra(name: str, extra: str, missing: str | None) -> click.Command:
    def refuse(arguments: tuple[str, ...]) -> None:
        raise FlakebandError(
            f"`{name}` needs the {extra} extra ({missing} is not installed): "
            f"in a clone, run pip install '.[{extra}]'"
        )

    return click.Command(
        name,
        callback=refuse,
        params=[click.Argument(["arguments"], nargs=-1)],
        help=f"Needs the {extra} extra.",
        context_settings={"ignore_unknown_options": True},
    )


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS | _added_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = COMMANDS.get(cmd_name) or _added_commands().get(cmd_name)
        if target is None:
            return None
        try:
            command: click.Command = resolve_name(target)
        except ModuleNotFoundError as error:
            extra = EXTRAS.get(target.partition(".")[0])
            if extra is None:
                raise
            return _needs_extra(cmd_name, extra, error.name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FlakebandError as error:
            click.echo(f"flakeband: {error}", err=True)
            sys.exit(error.exit_code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="flakeband")
def main() -> None:
    """A flake does not block a merge, a real failure always does."""
