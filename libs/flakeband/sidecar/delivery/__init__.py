"""Getting events to the server and the quarantine list back, also while it is away."""
