"""`flakeband sql`: a ClickHouse query over history."""

from contextlib import ExitStack, closing
from pathlib import Path

import click

from flakeband.cli.options import json_option
from flakeband.errors import FlakebandError
from flakeband_services.runtime.directory import data_option, hold

FORMATS = {
    "table": "PrettyCompactNoEscapesMonoBlock",
    "tsv": "TabSeparated",
    "csv": "CSVWithNames",
    "json": "JSONEachRow",
}


@click.command()
@click.argument("query")
@data_option
@click.option(
    "--clickhouse",
    envvar="FLAKEBAND_CLICKHOUSE",
    show_envvar=True,
    metavar="URL",
    help="Ask this ClickHouse server, not the history in --data.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    default="table",
    show_default=True,
)
@json_option
def sql(query: str, data: Path, clickhouse: str | None, form: str, as_json: bool) -> None:
    """Run a read-only QUERY on history, whether or not the server is running.

    A repeated event counts once: every table is read as if with FINAL.
    """
    # Slow to import, and `--help` needs none of it.
    from flakeband_services.history.admin_socket import ask_through_socket
    from flakeband_services.runtime.clickhouse import EMBEDDED, Warehouse

    form = FORMATS["json" if as_json else form]
    with ExitStack() as cleanup:
        if not clickhouse:
            if not (data / "history").is_dir():
                raise FlakebandError(f"{data} holds no history; give the server's --data")
            try:
                cleanup.enter_context(hold(data))
            except FlakebandError:
                click.echo(ask_through_socket(data, query, form), nl=False)
                return
        address = clickhouse or f"{EMBEDDED}{data.resolve() / 'history'}"
        warehouse = cleanup.enter_context(closing(Warehouse(address)))
        click.echo(warehouse.ask(query, form), nl=False)
