"""CMake's CTest."""

from flakeband.runners.base import Runner


class CTest(Runner):
    name = "ctest"
    program = "ctest"
    failure_code = 8
    config_files = "CMakePresets.json CMakeUserPresets.json"
    fail_fast = r'"stopOnFailure"\s*:\s*true'
