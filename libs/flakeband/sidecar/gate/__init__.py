"""Judging one job, and telling its author the result."""
