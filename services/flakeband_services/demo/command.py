"""`flakeband demo`: its options. `tour` does the rest."""

import click


@click.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help="The port to listen on.  [default: 8420, or a free one if that is taken]",
)
@click.option("--exit", "then_exit", is_flag=True, help="Stop afterwards; do not go on serving.")
def demo(port: int | None, then_exit: bool) -> None:
    """Run a real suite against a throwaway server, and load a simulated month to look at."""
    from flakeband_services.demo.tour import tour  # slow to import, and `--help` needs none of it

    tour(port, then_exit)
