"""Regression tests for LLM skills."""
