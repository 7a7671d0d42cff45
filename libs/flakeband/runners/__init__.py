"""All that flakeband knows of each test runner, one module for each.

To add a runner, write a subclass of `base.Runner` in a file of its own, and list it in `table`.
To let flakeband rerun its tests, give it a `driver.Driver`.
"""
