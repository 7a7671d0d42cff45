"""cargo-nextest."""

import re
from collections.abc import Iterator

from flakeband.runners.base import Runner
from flakeband.runners.invocation import Invocation, Options


class Nextest(Runner):
    name = "nextest"
    program = "nextest"
    failure_code = 100
    config_flag = "--config-file"
    default_config_files = ".config/nextest.toml"
    junit_root = "nextest-run"

    def doubts(self, invocation: Invocation, options: Options) -> Iterator[str]:
        if not re.search(r"no-fail-fast|fail-fast\s*=\s*false", options.text):
            yield "nextest stops at the first failure; run it with --no-fail-fast"
