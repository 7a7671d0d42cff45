"""What a failure's text says: its signature, its stack frames and its reason."""
