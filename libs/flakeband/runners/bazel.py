"""Bazel. It writes a file for each attempt, which `reports.finding` groups."""

from flakeband.runners.base import Runner


class Bazel(Runner):
    name = "bazel"
    program = r"bazel(?:isk)?"
    failure_code = 3
    config_files = ".bazelrc"
    config_flag = "--bazelrc"
    fail_fast = r"--notest_keep_going|--test_keep_going=(?:false|no|0)|--test_runner_fail_fast"
