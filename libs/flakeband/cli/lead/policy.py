"""`flakeband policy`: check a policy file, put it in force, and read it back."""

from pathlib import Path

import click

from flakeband.api.orders import PolicyInForce, PolicyPush, PolicyReceipt
from flakeband.api.words import count, moment, one_line
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.cli.policy_file import load_policy, read_policy_text
from flakeband.cli.remote import Remote, actor_option
from flakeband.policy import parse_policy

file_argument = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))


@click.group()
def policy() -> None:
    """Check, push or show a project's policy. Gates get it from the server, never a checkout."""


@policy.command()
@file_argument
@json_option
def check(file: Path, as_json: bool) -> None:
    """Say whether FILE is a valid policy; with --json, fill in its defaults. Needs no server."""
    found = load_policy(file)
    if as_json:
        echo_json(found)
    else:
        click.echo(f"{file} is valid: mode {found.mode}, quarantine on {found.quarantine_on}.")


@policy.command()
@file_argument
@actor_option
@url_option
@project_option
@json_option
def push(file: Path, actor: str, url: str, project: str | None, as_json: bool) -> None:
    """Put the policy in FILE in force. Tests keep their history, and are scored again."""
    text = read_policy_text(file)
    mode = parse_policy(text, str(file)).mode
    remote = Remote(url, project, may_be_new=True)
    receipt = remote.send(PolicyReceipt, "PUT", "policy", PolicyPush(text=text, actor=actor))
    if as_json:
        echo_json(receipt)
    elif receipt.changed:
        click.echo(
            f"Version {receipt.version} is in force for {remote.project}, in mode {mode}; "
            f"{count(receipt.rechecked, 'test')} rechecked."
        )
    else:
        click.echo(f"Nothing changed: this is version {receipt.version} of {remote.project}.")


@policy.command()
@click.option("--version", type=click.IntRange(1), help="An earlier version.")
@url_option
@project_option
@json_option
def show(version: int | None, url: str, project: str | None, as_json: bool) -> None:
    """Print the policy as it was pushed; with --json, with every default filled in."""
    remote = Remote(url, project)
    found = remote.get(PolicyInForce, "policy", version=version)
    if as_json:
        echo_json(found)
    elif found.at is None:
        click.echo(
            f"# {remote.project} has the default policy, in mode {found.policy.mode}. "
            "`flakeband init` writes one to edit."
        )
    else:
        pushed = f"version {found.version}, pushed by {found.actor} at {moment(found.at)}"
        click.echo(one_line(f"{remote.project}: {pushed}"), err=True)
        click.echo(found.text.encode(), nl=False)
