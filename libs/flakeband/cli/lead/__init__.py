"""Commands for whoever sets a project's policy."""
