import pytest

from flakeband_services.runtime.embedded import consumers
from tests.gateway.browser import browser, page, visit  # noqa: F401 - fixtures
from tests.gateway.stack import running


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """For one module only: a process can have just one chDB directory open at a time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(consumers, "SINK_PAUSE", 0.01)
        with running(tmp_path_factory.mktemp("stack")) as made:
            yield made
