"""The scorer's rules: from attempts to evidence, figures and bands. No I/O and no clock."""
