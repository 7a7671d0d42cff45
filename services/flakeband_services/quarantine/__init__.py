"""The quarantine service."""
