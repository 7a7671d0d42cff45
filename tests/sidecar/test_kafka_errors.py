import logging

import pytest
from kafka import errors

from flakeband.broker import Connection
from flakeband.errors import FlakebandError
from flakeband.kafka_client import explained


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (errors.SaslAuthenticationFailedError("wrong password"), "refused the login"),
        (errors.KafkaConnectionError("socket disconnected"), "check FLAKEBAND_KAFKA_USERNAME"),
        (errors.KafkaConnectionError("Handshake failed: certificate verify failed"), "certificate"),
    ],
)
def test_a_last_try_that_runs_out_of_time_does_not_hide_the_cause(cause, words):
    def bootstrap():
        for error in cause, errors.RequestTimedOutError("Request timed out after 34 ms"):
            logging.getLogger("kafka.net.manager").error("Connection failed: %s", error)
        raise errors.KafkaTimeoutError("Unable to bootstrap")

    with (
        pytest.raises(FlakebandError, match=words),
        explained(Connection(("127.0.0.1:1",), username="ci")),
    ):
        bootstrap()
