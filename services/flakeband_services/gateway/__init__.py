"""The HTTP side: takes events in, serves lists, the REST API and the web page."""
