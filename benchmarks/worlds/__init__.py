"""How often the gate is wrong in simulated histories whose truth is known.

`generate` writes a history, and `judge` scores what a gate made of it. `live` is a suite that can
be run again, and `drive` gates it with the real command.
"""


def main() -> None:
    # Not at the top, where `python -m benchmarks.worlds.generate` would load its module twice.
    from benchmarks.worlds import table

    table.main()
