"""`skills run`."""

import atexit
import gc
import sys
from typing import Any

import click

from flakeband.cli.ci.job_options import job_options
from flakeband.cli.options import json_option
from flakeband.sidecar.settings import Settings
from flakeband_skills.cli.options import FOLDER, concurrency_option, reports_option


def _listed(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


@click.command()
@click.argument("folder", default="skills", type=FOLDER)
@click.option(
    "--source",
    type=click.Choice(["mock", "real", "recorded"], case_sensitive=False),
    default="mock",
    show_default=True,
    help="What answers. `real` reads OPENAI_BASE_URL and OPENAI_API_KEY.",
)
@click.option("--skills", "names", multiple=True, callback=_listed, help="Only these, as a,b.")
@click.option("--tags", multiple=True, callback=_listed, help="Only cases with one of these tags.")
@click.option("--cases", "ids", multiple=True, callback=_listed, help="Only cases with these ids.")
@click.option("--changed-skills", is_flag=True, help="Only those changed since the merge base.")
@click.option("--model", help="Use this model in place of each skill's.")
@click.option("--samples", type=click.IntRange(1, 25), help="Sample every case this many times.")
@click.option("--record", is_flag=True, help="Save the replies of a real run for `recorded`.")
@click.option("--no-cache", is_flag=True, help="Ask the model even for cases with `cache: true`.")
@click.option(
    "--publish/--no-publish",
    default=None,
    help="Publish live samples, and let the gate decide. On if a server is named.",
)
@click.option(
    "--report",
    type=click.Choice(["terminal", "ci", "json", "junit", "html"], case_sensitive=False),
    default="terminal",
    show_default=True,
    help="What is printed; `ci` leaves out plain passes. All formats are filed in any case.",
)
@concurrency_option
@reports_option
@json_option
@job_options
def run(**given: Any) -> None:
    """Run the cases of the skills in FOLDER. Exits 1 if one fails and is not excused."""
    # The client's types are many objects, which are not worth walking at import or at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from flakeband_skills.session import Options, run_session

    settings = Settings.of(**{name: given.pop(name, None) for name in Settings.__struct_fields__})
    if given["record"] and given["source"] != "real":
        raise click.UsageError("--record needs --source real")
    sys.exit(run_session(Options(**given), settings))
