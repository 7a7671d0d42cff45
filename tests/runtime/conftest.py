import pytest

from tests.runtime.rig import EmbeddedRig, KafkaRig


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def rig(request, tmp_path):
    if request.param == "embedded":
        made = EmbeddedRig(tmp_path)
    else:
        made = KafkaRig(request.getfixturevalue("broker").address)
    yield made
    made.stop()
