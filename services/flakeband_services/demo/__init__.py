"""A first look at flakeband: a real suite, and a simulated month."""
