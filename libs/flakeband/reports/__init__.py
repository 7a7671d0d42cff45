"""Readers of test reports and history lines. `reading` is the way in; `formats` is the table."""
