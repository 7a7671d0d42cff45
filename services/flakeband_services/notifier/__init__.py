"""Tells people what changed, through chat services and webhooks."""
