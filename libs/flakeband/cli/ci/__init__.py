"""Commands that run in a CI job."""
