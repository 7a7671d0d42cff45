import pytest

from tests.runtime.rig import EmbeddedRig, KafkaRig, wipe
from tools.kafka_broker import GuardedBroker


@pytest.fixture(scope="session")
def running_broker(tmp_path_factory):
    with GuardedBroker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def broker(running_broker):
    """A broker with no topics and no groups."""
    wipe(running_broker.address)
    return running_broker


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def rig(request, tmp_path):
    if request.param == "embedded":
        made = EmbeddedRig(tmp_path)
    else:
        made = KafkaRig(request.getfixturevalue("broker").address)
    yield made
    made.stop()
