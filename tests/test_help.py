import re

from tests.sidecar.stage import flakeband


def test_help_puts_every_command_under_who_uses_it():
    sections = dict(re.findall(r"(?m)^(\S.*):\n((?:  .*\n)+)", flakeband("--help").stdout))
    commands = {title: re.findall(r"(?m)^  (\S+)", rows) for title, rows in sections.items()}
    assert {"run", "skills"} <= set(commands["In a CI job"])
    assert {"rebuild", "serve"} <= set(commands["For whoever runs the server"])
    assert "Other commands" not in commands
