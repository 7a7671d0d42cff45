"""Runs cases against a source of replies."""
