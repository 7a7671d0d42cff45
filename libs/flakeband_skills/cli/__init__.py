"""`flakeband skills`. The commands import the harness when they run, so that help stays quick."""

from importlib.util import find_spec

import click

from flakeband_skills.cli.look import compare, diff, history
from flakeband_skills.cli.run import run
from flakeband_skills.cli.start import init, schema

# The command line turns this error into the name of the extra.
for name in ("jinja2", "openai", "yaml"):
    if find_spec(name) is None:
        raise ModuleNotFoundError(name=name)


@click.group(commands=[compare, diff, history, init, run, schema])
def skills() -> None:
    """Regression tests for a model's prompt and tools."""
