import os
import sys

import pytest

from flakeband_skills.runner import real
from tests.gateway.conftest import stack
from tests.sidecar.stage import Repository
from tests.skills.stage import KEY, Endpoint

__all__ = ["stack"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """An empty working directory, outside git."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # hooks add to it
    return tmp_path


@pytest.fixture
def repository(here):
    return Repository(here)


@pytest.fixture(autouse=True)
def endpoint(monkeypatch, request):
    """Always in place, so that no test can reach a developer's own provider."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    if not request.node.get_closest_marker("tools"):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # every client would load it anew
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setattr(real, "PAUSES", (0, 0))
        yield server
