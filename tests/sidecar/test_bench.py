import pytest

from flakeband.errors import FlakebandError
from flakeband.sidecar.bench import BenchJob


def test_a_script_publishes_its_attempts_even_if_it_raises(gateway):
    def script():
        with BenchJob(project="rig", board="b1", tier="target_hw", model_version="m2") as job:
            job.record("lidar", "fail", message="late", reason="SYNC_ERR", clock_offset_ms=41)
            job.record("lidar", "pass", duration_ms=12)
            job.record("radar", "skip", board="b2")
            raise KeyError

    with pytest.raises(KeyError):
        script()
    first, second, third = gateway.attempts
    assert (first.fail_reason, first.clock_offset_ms, first.run_attempts) == ("SYNC_ERR", 41, 2)
    assert (second.attempt, second.duration_ms, second.model_version) == (2, 12, "m2")
    assert (first.project, first.hardware_id, third.hardware_id) == ("rig", "b1", "b2")
    assert gateway.jobs[0].flaky == 1


def test_an_offline_bench_spools_and_sends_with_its_next_job(gateway):
    job, gateway.refusal = BenchJob(), 503
    job.record("a", "pass")
    assert job.publish().spooled == 1
    gateway.refusal = None
    job.record("b", "pass")
    job.publish()
    assert [attempt.test_id for attempt in gateway.attempts] == ["a", "b"]


def test_a_mistake_or_a_refusal_raises(gateway):
    job, gateway.refusal = BenchJob(), 403
    with pytest.raises(FlakebandError, match="pass, fail or skip"):
        job.record("a", "ok")
    with pytest.raises(FlakebandError, match="'LATE' is not one of"):
        job.record("a", "fail", reason="LATE")
    job.record("a", "pass")
    with pytest.raises(FlakebandError, match="403"):
        job.publish()
