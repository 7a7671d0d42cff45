"""RSpec, with rspec_junit_formatter."""

from flakeband.runners.base import JUnitSuite, Runner


class RSpec(Runner):
    name = "rspec"
    program = "rspec"
    option_variable = "SPEC_OPTS"
    config_files = "spec/*_helper.rb spec/support/*.rb"
    config_flag = "--options|-O"
    default_config_files = ".rspec .rspec-local"
    fail_fast = r"--next-failure|\bfail_fast\s*=(?!\s*(?:false|nil)\s*(?:#|\n|$))[^\n]+"
    fail_fast_off = "--no-fail-fast"

    def signed(self, suite: JUnitSuite) -> bool:
        # parallel_tests adds the number of its process.
        return suite.attributes.get("name", "").rstrip("0123456789") == "rspec"
