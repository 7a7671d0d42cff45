"""The rules of `diagnose` and `stress`: what to try next, and what the results mean. No I/O."""
