import pytest

from tests.sidecar.stage import Gateway, Repository


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory, outside git."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def repository(here):
    return Repository(here)


@pytest.fixture
def gateway(here, monkeypatch):
    with Gateway() as server:
        monkeypatch.setenv("FLAKEBAND_URL", server.url)
        yield server
        server.shutdown()
