"""Programs for working on flakeband. They are not part of the distribution."""
