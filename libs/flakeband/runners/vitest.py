"""Vitest."""

from collections.abc import Iterator

from flakeband.runners import javascript
from flakeband.runners.base import Crash, Runner
from flakeband.runners.invocation import Invocation, Options


class Vitest(Runner):
    name = "vitest"
    program = "vitest"
    config_files = "vitest.workspace.*"
    config_flag = "--config|-c|--root|-r"
    default_config_files = "vitest.config.* vite.config.*"
    fail_fast = javascript.switched_on("bail")
    fail_fast_off = r"--bail[= ]0"
    crash = Crash(r"Vitest caught \d+ unhandled error", "Vitest caught errors outside its tests")
    junit_root = "vitest tests"

    def doubts(self, invocation: Invocation, options: Options) -> Iterator[str]:
        return javascript.coverage_doubts(self.name, invocation, options)
