import json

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
def ci(monkeypatch, tmp_path_factory):
    """Sets a CI system's variables. `event` is GitHub's account of what started the job."""

    def ci(event=None, **variables):
        if event is not None:
            path = tmp_path_factory.mktemp("github") / "event.json"
            path.write_text(json.dumps({"repository": {"default_branch": "main"}} | event))
            variables = {
                "GITHUB_ACTIONS": "true",
                "GITHUB_RUN_ID": "7",
                "GITHUB_REPOSITORY": "acme/shop",
                "GITHUB_REF": "refs/heads/main",
                "GITHUB_EVENT_PATH": path,
            } | variables
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return ci


@pytest.fixture
def gateway(here, monkeypatch):
    with Gateway() as server:
        monkeypatch.setenv("FLAKEBAND_URL", server.url)
        yield server
        server.shutdown()
