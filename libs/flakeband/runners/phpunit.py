"""PHPUnit, and ParaTest and Pest, which are built on it."""

from flakeband.runners.base import Runner


class PhpUnit(Runner):
    name = "phpunit"
    program = r"phpunit(?:\.phar)?|paratest|pest"
    config_flag = "--configuration|-c"
    default_config_files = "phpunit.xml phpunit.xml.dist phpunit.dist.xml"
    fail_fast = r"""stopOn(?:Failure|Error|Defect)\s*=\s*["'](?i:true|1)["']"""
    junit_attributes = "name file tests assertions errors failures skipped time"
