"""The short form of `make chaos`."""

import pytest

from tools import chaos


@pytest.mark.slow
def test_the_embedded_server_ends_as_replay_does(tmp_path):
    assert chaos.embedded(tmp_path, short=True) == []


@pytest.mark.kafka
def test_a_cluster_ends_as_replay_does(tmp_path):
    assert chaos.cluster(tmp_path, short=True) == []
