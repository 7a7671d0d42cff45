"""What the gateway asks history."""
