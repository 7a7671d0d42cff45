"""Errors that a user can act on. The command line turns each into its exit code."""


class FlakebandError(Exception):
    """Bad usage or input. The message says what was wrong, where, and what to do."""

    exit_code = 2


class UnavailableError(FlakebandError):
    """The server or broker is away or busy; the same request may work later."""

    exit_code = 75
