"""Settling a failure by running the test again: what to try next, and what the results mean.

No I/O and no clock. `sidecar.reruns` carries the experiments out.
"""
