"""The runtime that needs nothing but the install: one process over one SQLite file."""
