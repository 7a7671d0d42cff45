"""Keeps every event in ClickHouse."""
