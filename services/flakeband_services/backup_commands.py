"""`flakeband backup` and `restore`. What they do is slow to import, and `--help` needs none."""

from pathlib import Path

import click

from flakeband_services.runtime.directory import data_option


@click.command()
@click.argument("archive", type=click.Path(dir_okay=False, path_type=Path))
@data_option
def backup(archive: Path, data: Path) -> None:
    """Copy a data directory into ARCHIVE (.tar.gz), whether or not its server is running."""
    from flakeband_services.backup import back_up

    back_up(data, archive)
    click.echo(f"Wrote {archive} ({archive.stat().st_size / 1e6:,.1f} MB).")


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
def restore(archive: Path, data: Path) -> None:
    """Make a new data directory from an ARCHIVE that `backup` wrote."""
    from flakeband_services.backup import restore as unpack

    unpack(archive, data)
    click.echo(f"Restored. Next: flakeband serve --data {data}")
