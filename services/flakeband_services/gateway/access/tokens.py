"""Tokens and sessions, in SQLite. Only their hashes are stored.

`flakeband token` writes the file while the server reads it, so nothing here is cached, and a
revocation holds from the next request.
"""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from flakeband.errors import FlakebandError
from flakeband.events.terms import DAY

FILE = "access.sqlite3"
VERSION = 1
SCOPES = ("publish", "read", "govern")
EVERY_PROJECT = "*"
SESSION_LASTS = 7 * DAY
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS tokens (
    hash TEXT PRIMARY KEY, name TEXT NOT NULL, project TEXT NOT NULL, scopes TEXT NOT NULL,
    created_at INTEGER NOT NULL, revoked_at INTEGER
);
CREATE UNIQUE INDEX IF NOT EXISTS live_names ON tokens (name) WHERE revoked_at IS NULL;
CREATE TABLE IF NOT EXISTS sessions (
    hash TEXT PRIMARY KEY, token TEXT NOT NULL, ends_at INTEGER NOT NULL
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Token(Struct, frozen=True):
    name: str
    project: str
    scopes: tuple[str, ...]
    created_at: int
    revoked_at: int | None = None


class Tokens:
    def __init__(self, directory: Path) -> None:
        self.path = directory / FILE

    def create(self, name: str, project: str, scopes: Iterable[str], now: int) -> str:
        """Returns the secret, which cannot be had again."""
        secret = f"fb_{secrets.token_urlsafe(32)}"
        given = {*scopes, "read"} if "govern" in scopes else set(scopes)
        row = _hash(secret), name, project, " ".join(s for s in SCOPES if s in given), now
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._open() as db:
                db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, NULL)", row)
        except sqlite3.IntegrityError:
            raise FlakebandError(
                f"there is a token named {name}; revoke it, or choose another name"
            ) from None
        except (OSError, sqlite3.OperationalError) as error:
            raise FlakebandError(f"cannot write {self.path}: {error}") from error
        return secret

    def revoke(self, name: str, now: int) -> None:
        if not self._select("name = ? AND revoked_at IS NULL", name):
            raise FlakebandError(f"{self.path.parent} has no token named {name} that is in use")
        with self._open() as db:
            db.execute(
                "UPDATE tokens SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL",
                (now, name),
            )

    def all(self) -> list[Token]:
        return self._select("true ORDER BY created_at, name")

    def find(self, secret: str) -> Token | None:
        return next(iter(self._select("hash = ? AND revoked_at IS NULL", _hash(secret))), None)

    def open_session(self, token_secret: str, now: int) -> str:
        secret = secrets.token_urlsafe(32)
        with self._open() as db:
            db.execute("DELETE FROM sessions WHERE ends_at <= ?", (now,))
            row = _hash(secret), _hash(token_secret), now + SESSION_LASTS
            db.execute("INSERT INTO sessions VALUES (?, ?, ?)", row)
        return secret

    def of_session(self, secret: str, now: int) -> Token | None:
        live = "SELECT token FROM sessions WHERE hash = ? AND ends_at > ?"
        found = self._select(f"revoked_at IS NULL AND hash = ({live})", _hash(secret), now)
        return next(iter(found), None)

    def close_session(self, secret: str) -> None:
        with self._open() as db:
            db.execute("DELETE FROM sessions WHERE hash = ?", (_hash(secret),))

    def _select(self, condition: str, *values: object) -> list[Token]:
        if not self.path.exists():
            return []
        with self._open() as db:
            rows = db.execute(
                "SELECT name, project, scopes, created_at, revoked_at FROM tokens "
                f"WHERE {condition}",
                values,
            )
            return [Token(row[0], row[1], tuple(row[2].split()), *row[3:]) for row in rows]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path)) as db, db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise FlakebandError(
                    f"{self.path} was written by a newer flakeband (format {version}, and this "
                    f"one reads {VERSION}): upgrade flakeband"
                )
            if not version:
                db.executescript(SCHEMA)
            yield db


def _hash(secret: str) -> str:
    # A secret is 256 random bits, so a salt or a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()
