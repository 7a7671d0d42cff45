"""`flakeband train`: learn labels from corrections and verdicts."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import click
import msgspec
from rich.table import Table

from flakeband.api.answers import Page
from flakeband.api.triage import ModelPush
from flakeband.cli import terminal
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.cli.remote import Remote, actor_option
from flakeband.events import LabelModel
from flakeband.learning import store, trial
from flakeband.reports.records import read_records
from flakeband.triage.labels import by_rules
from flakeband.triage.model import Example

DEFAULT_ENCODER = "microsoft/codebert-base"
MAX_EXAMPLES = 100_000


@click.command()
@click.option(
    "--examples",
    "examples_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Learn from these JSON lines, with no server. Needs --out.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the model in this folder, if it beats what is in use.",
)
@click.option(
    "--encoder",
    is_flag=False,
    flag_value=DEFAULT_ENCODER,
    metavar="[NAME]",
    help=f"Fine-tune this hub name or folder ({DEFAULT_ENCODER} if none). Needs the ml extra.",
)
@click.option("--epochs", type=click.IntRange(1, 1000), default=8, show_default=True)
@click.option(
    "--models",
    envvar="FLAKEBAND_MODELS",
    show_envvar=True,
    type=click.Path(file_okay=False, path_type=Path),
    default="flakeband-data/models",
    show_default=True,
    help="The folder in which the server's triage looks for encoders.",
)
@click.option("--dry-run", is_flag=True, help="Measure only.")
@click.option("--reset", is_flag=True, help="Go back to the rules, and train nothing.")
@actor_option
@url_option
@project_option
@json_option
def train(
    examples_file: Path | None,
    out: Path | None,
    encoder: str | None,
    epochs: int,
    models: Path,
    dry_run: bool,
    reset: bool,
    actor: str,
    url: str,
    project: str | None,
    as_json: bool,
) -> None:
    """Train a model on people's labels, and adopt it if it beats what is in use.

    It learns from the earlier three quarters of the examples, and is measured on the rest.
    """
    if examples_file and (reset or not (out or dry_run)):
        raise click.UsageError("--examples needs --out or --dry-run, and does not go with --reset")
    remote = None if examples_file else Remote(url, project)
    if remote and reset:
        push = ModelPush(kind="rules", model_id="rules", actor=actor)
        remote.send(LabelModel, "PUT", "label-model", push)
        echo_json({"adopted": "rules"}) if as_json else click.echo("The rules label causes again.")
        return
    if remote:
        examples = remote.collect(Page[Example], "label-examples", 0).items
        in_use = store.labeller_of(remote.get(LabelModel, "label-model"), models)
    else:
        assert examples_file
        examples = read_records(examples_file, Example, MAX_EXAMPLES)
        in_use = store.load_model(out) if out and (out / store.MANIFEST).exists() else by_rules

    earlier, later = trial.split_by_time(examples)
    model = _fit(earlier, encoder, epochs)
    rivals = {"majority": trial.majority(earlier), "in use": in_use, "trained": model}
    scores = {name: trial.scores(trial.answers(r, later), later) for name, r in rivals.items()}
    better = scores["trained"].mean_f1 > scores["in use"].mean_f1
    adopted = _adopt(model, remote, out, models, actor) if better and not dry_run else None
    if as_json:
        sizes = {"trained_on": len(earlier), "measured_on": len(later)}
        echo_json(sizes | {"scores": scores, "better": better, "adopted": adopted})
        return
    click.echo(f"Trained on {len(earlier):,} examples, measured on the {len(later):,} after them.")
    terminal.print_trimmed(terminal.console(), _table(scores))
    if adopted:
        click.echo(f"It beats what was in use. Adopted: {adopted}")
    else:
        click.echo(f"It {'beats' if better else 'does not beat'} what is in use. Nothing changed.")


def _fit(examples: list[Example], encoder: str | None, epochs: int) -> Any:
    if not encoder:
        return store.needs("light", "server").train_light(examples)

    def report(epoch: int, loss: float) -> None:
        click.echo(f"epoch {epoch} of {epochs}: loss {loss:.3f}", err=True)

    return store.needs("encoder", "ml").fine_tune(encoder, examples, epochs, report)


def _adopt(model: Any, remote: Remote | None, out: Path | None, models: Path, actor: str) -> str:
    if out:
        store.save_model(model, out)
    if remote is None:
        return str(out)
    push = ModelPush(kind="encoder", model_id=uuid4().hex[:12], actor=actor)
    if isinstance(model, msgspec.Struct):
        push.kind, push.weights = "light", msgspec.json.encode(model).decode()
    else:
        store.save_model(model, models / push.model_id)
    return remote.send(LabelModel, "PUT", "label-model", push).model_id


def _table(scores: dict[str, trial.Scores]) -> Table:
    table = Table("label", "examples", *(f"{name}: precision, recall" for name in scores), box=None)
    for label in sorted({label for each in scores.values() for label in each.labels}):
        row = [each.labels.get(label) for each in scores.values()]
        cells = [f"{score.precision:.2f}, {score.recall:.2f}" if score else "" for score in row]
        table.add_row(label, str(max(score.examples for score in row if score)), *cells)
    table.add_row("mean F1", "", *(f"{each.mean_f1:.3f}" for each in scores.values()))
    return table
