"""Numbers that describe a test: its score, its rates and its latest runs."""
