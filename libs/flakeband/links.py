"""Addresses on the web page, for messages that point at evidence."""

from urllib.parse import quote, urlencode

DEFAULT_URL = "http://127.0.0.1:8420"


def page_link(base_url: str, project: str, view: str = "overview", **query: str) -> str:
    """`view` is overview, test (with `id`), job (with `id`), benches or review."""
    parameters = urlencode({"project": project, **query}, quote_via=quote)
    return f"{base_url.rstrip('/')}/#/{view}?{parameters}"
