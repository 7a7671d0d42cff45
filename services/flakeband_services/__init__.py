"""The flakeband server: its services, and the two runtimes that run them."""
