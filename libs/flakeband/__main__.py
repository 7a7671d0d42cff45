from flakeband.cli import main

main(prog_name="flakeband")
