"""Where a job ran, on what code, and whose that code is."""
