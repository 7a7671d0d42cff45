"""Export, rebuilding and dead letters."""
