"""Commands for a test's owner, or the author of a blocked change."""
