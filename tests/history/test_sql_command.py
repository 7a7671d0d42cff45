"""`flakeband sql`, with the directory held by a server and with it free."""

from contextlib import ExitStack, closing

import pytest
from click.testing import CliRunner

from flakeband.cli import main
from flakeband_services.history.admin_socket import open_admin_socket
from flakeband_services.history.migrate import migrate
from flakeband_services.history.service import store
from flakeband_services.runtime.clickhouse import Warehouse
from flakeband_services.runtime.directory import hold
from tests.builders import Story


@pytest.fixture(scope="module", params=["serving", "stopped"])
def sql(request, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    with ExitStack() as server:
        server.enter_context(hold(data))
        warehouse = server.enter_context(closing(Warehouse(f"chdb://{data}/history")))
        server.enter_context(open_admin_socket(warehouse, data))
        migrate(warehouse)
        warehouse.execute("SYSTEM STOP MERGES")
        attempts = Story(neighbours=0).runs("f.", "支付 100% {x}").attempts
        for _ in range(2):
            store(warehouse, attempts)
        if request.param == "stopped":
            server.close()
        yield lambda *words: CliRunner().invoke(main, ["sql", *words, "--data", str(data)])


def test_a_query_counts_a_repeated_event_once_and_keeps_its_order(sql):
    query = "SELECT status, count() AS n FROM attempts GROUP BY 1 ORDER BY n DESC -- note\n;"
    assert sql(query, "--format", "CSV").stdout == '"status","n"\n"pass",2\n"fail",1\n'
    odd = "SELECT error_message FROM attempts WHERE error_message LIKE '支付%{x}'"
    assert sql(odd, "--json").stdout == '{"error_message":"支付 100% {x}"}\n'


@pytest.mark.parametrize("query", ["TRUNCATE TABLE attempts", "SELECT nothing FROM attempts"])
def test_a_bad_query_or_a_change_is_refused(sql, query):
    refused = sql(query)
    assert (refused.exit_code, "the query was refused" in refused.stderr) == (2, True)
    assert sql("SELECT count() FROM attempts", "--format", "tsv").stdout == "3\n"


def test_a_folder_with_no_history_is_named_and_not_created(tmp_path):
    refused = CliRunner().invoke(main, ["sql", "SELECT 1", "--data", str(tmp_path / "typo")])
    assert (refused.exit_code, (tmp_path / "typo").exists()) == (2, False)
