"""`flakeband show`: one test, explained."""

from http import HTTPStatus

import click

from flakeband.api.answers import Page, TestDetail, TestRow
from flakeband.api.client import RefusedError
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.cli.remote import Remote
from flakeband.cli.spelling import in_either_spelling
from flakeband.errors import FlakebandError
from flakeband.links import page_link


@click.command()
@click.argument("test")
@click.option("-v", "--verbose", is_flag=True, help="Also show formulas and ids.")
@url_option
@project_option
@json_option
def show(test: str, verbose: bool, url: str, project: str | None, as_json: bool) -> None:
    """Explain a test: its runs, its band, the evidence, and what would release it.

    TEST is its id. Without --json, the end of an id will do if only one test has it.
    """
    remote = Remote(url, project)
    try:
        detail = in_either_spelling(lambda name: remote.get(TestDetail, "test", id=name), test)
    except RefusedError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        detail = _by_ending(remote, test, error, guess=not as_json)
    if as_json:
        echo_json(detail)
        return
    from flakeband.cli.owner.explanation import explain

    explain(detail, page_link(url, remote.project, "test", id=detail.test_id), verbose)


def _by_ending(remote: Remote, test: str, unknown: RefusedError, *, guess: bool) -> TestDetail:
    if not remote.get(Page[TestRow], "tests", limit=1).total:
        raise FlakebandError(f"project {remote.project} has no tests yet. {remote.elsewhere()}")
    similar = remote.get(Page[TestRow], "tests", q=test[:2000], limit=100)
    fitting = [
        row.test_id
        for row in similar.items
        # It must be a whole last part: test 72 is not test 172.
        if row.test_id.endswith(test) and not row.test_id[-len(test) - 1 :][:1].isalnum()
    ]
    if not guess or len(fitting) != 1 or similar.next_offset:
        raise unknown
    return remote.get(TestDetail, "test", id=fitting[0])
