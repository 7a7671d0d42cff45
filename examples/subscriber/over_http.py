"""Act on band transitions with nothing but Python, from an embedded server or a cluster.

python over_http.py http://127.0.0.1:8420 cursor.txt
"""

import json
import os
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen


def act(change: dict) -> None:
    """Open a ticket, say. A transition may come twice: its key makes the second do nothing."""
    key = f"{change['project']}/{change['test_id']}#{change['sequence']}"
    print(json.dumps({"key": key, "to": change["to"], "why": change["why"]}), flush=True)


def follow(url: str, bookmark: Path) -> None:
    token = os.environ.get("FLAKEBAND_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    while True:
        # An empty cursor is the oldest transition that the server keeps.
        cursor = bookmark.read_text() if bookmark.exists() else ""
        address = f"{url}/api/v1/transitions?{urlencode({'cursor': cursor, 'wait': 30})}"
        try:
            with urlopen(Request(address, headers=headers), timeout=60) as answer:
                page = json.load(answer)
        except OSError as error:
            if isinstance(error, HTTPError) and error.code < 500 and error.code != 429:
                sys.exit(error.read().decode())
            time.sleep(5)
            continue
        for change in page["transitions"]:
            if not change["backfill"]:
                act(change)
        # Saved after acting, so a crash repeats a transition and never skips one.
        draft = bookmark.with_suffix(".new")
        draft.write_text(page["cursor"])
        draft.replace(bookmark)


if __name__ == "__main__":
    follow(sys.argv[1], Path(sys.argv[2]))
