"""Triage of real runs of programs that are broken in known ways."""

import pytest

from benchmarks.clustering import agreement
from flakeband.learning.trial import answers
from flakeband.triage.clustering import cluster
from flakeband.triage.labels import by_rules
from tools.breakages import LANGUAGES, run_trial


@pytest.mark.tools
@pytest.mark.parametrize("language", LANGUAGES)
def test_each_broken_program_is_one_cause_and_no_defect_is_explained_away(language, tmp_path):
    trial = run_trial(language, tmp_path)
    failed = [r for r in trial.results if r.status == "fail" and r.attempt == 1]
    truth = [trial.program_of(result.test_id) for result in failed]
    assert set(truth) == set(trial.programs)
    found = cluster([(result.error_message, result.stack_trace) for result in failed])
    assert agreement(truth, found)[1] > 0.9

    for program, example in trial.examples().items():
        [given] = answers(by_rules, [example])
        if program.label in ("REGRESSION", "NEW_BUG", "FLAKY"):
            assert given == [program.label], program
        else:
            assert set(given) <= {program.label, "REGRESSION", "NEW_BUG"}, program
