"""The bodies of the REST API, shared by the gateway and the commands that call it."""
