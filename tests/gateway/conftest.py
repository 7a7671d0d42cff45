from contextlib import ExitStack

import pytest

from flakeband_services.runtime.embedded import consumers
from tests.gateway.browser import browser, page, visit  # noqa: F401 - fixtures
from tests.gateway.stack import running
from tests.gateway.tls_proxy import tls_proxy


@pytest.fixture(scope="module")
def stack(request, tmp_path_factory):
    """For one module only: a process can have just one chDB directory open at a time."""
    through, kafka = request.config.getoption("--through"), None
    if through == "kafka":
        from tests.runtime.rig import wipe

        wipe(kafka := request.getfixturevalue("running_broker").address)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as cleanup:
        patch.setattr(consumers, "SINK_PAUSE", 0.01)
        made = cleanup.enter_context(running(tmp_path_factory.mktemp("stack"), kafka=kafka))
        if through == "tls":
            proxy = tls_proxy(tmp_path_factory.mktemp("proxy"), made.url)
            made.page_url = cleanup.enter_context(proxy)
        yield made
