"""All that flakeband knows of each test runner, one module for each."""
