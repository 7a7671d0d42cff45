from tests.gateway.conftest import browser, page, stack, visit

__all__ = ["browser", "page", "stack", "visit"]
