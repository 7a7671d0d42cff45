"""A policy as a file on disk."""

from pathlib import Path

from flakeband.errors import FlakebandError
from flakeband.policy import MAX_POLICY_BYTES, Policy, parse_policy


def read_policy_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_POLICY_BYTES + 1)
    except UnicodeDecodeError as error:
        raise FlakebandError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise FlakebandError(f"{path}: {error.strerror}") from error


def load_policy(path: Path) -> Policy:
    return parse_policy(read_policy_text(path), str(path))
