"""What Maven and Gradle have in common: the tests are one step of a build."""

import re

from flakeband.runners.invocation import Invocation, Options


def only_tests_failed(invocation: Invocation, options: Options) -> bool:
    """It was asked for nothing but the tests, and its output says that they failed."""
    words = re.sub(
        r"\s(?:-[sPT]|--settings|--tests)\s+\S+|\d?>+\s*\S+", "", options.arguments or ""
    ).split()
    goals = {word.strip("'\"") for word in words if not word.lstrip("'\"").startswith("-")}
    return goals - {"clean", "compile", "cleanTest"} == {"test"} and bool(invocation.output_matches)
