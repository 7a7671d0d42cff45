"""What surrounds a sidecar in these tests: a repository, a stand-in gateway, and small reports."""

import gzip
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape, quoteattr

import msgspec
from click.testing import CliRunner

from flakeband.cli import main
from flakeband.events import Batch, Excuse, QuarantineEntry, QuarantineList
from flakeband.failures.signature import signature
from flakeband.policy import parse_policy

FLAKY = "shop::flaky"
FLAKE = "TimeoutError: no answer after 250 ms"
FAULT = "KeyError: 'discount'"


def flakeband(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def answer(*arguments):
    return json.loads(flakeband(arguments[0], "--json", *arguments[1:]).stdout)


def junit(suite="", **tests):
    """Each test comes with its error, or with None if it passes."""
    cases = "".join(
        f'<testcase classname="shop" name="{name}">'
        + (f"<failure message={quoteattr(error)}>{escape(error)}</failure>" if error else "")
        + "</testcase>"
        for name, error in tests.items()
    )
    return f"<testsuite {suite}>{cases}</testsuite>"


class Repository:
    def __init__(self, folder):
        self.folder, self._commits = folder, 0
        folder.mkdir(exist_ok=True)
        self.git("init", "-qb", "main")

    def git(self, *arguments, by="dev", env=None):
        identity = "-c", f"user.name={by}", "-c", f"user.email={by}@example.com"
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True, env=env).strip()

    def commit(self, files, by="dev"):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--", *files)
        self._commits += 1
        dated = os.environ | {"GIT_COMMITTER_DATE": f"{1_700_000_000 + self._commits} +0000"}
        self.git("commit", "-qm", "Change", by=by, env=dated)
        return self.git("rev-parse", "HEAD")


class Gateway(ThreadingHTTPServer):
    """Serves a list and keeps batches, or answers with the status in `refusal`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.listing = QuarantineList(project="default")
        self.batches, self.tokens = [], []
        self.refusal, self.most_events = None, 20_000
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    @property
    def attempts(self):
        return [attempt for batch in self.batches for attempt in batch.attempts]

    @property
    def jobs(self):
        return [job for batch in self.batches for job in batch.jobs]

    def lists(self, test_id, band="orange", signatures=(), **fields):
        entry = QuarantineEntry(
            project="default", test_id=test_id, sequence=1, at=0, band=band, **fields
        )
        entry.quarantined = band != "yellow"
        entry.excuses = [Excuse(signature=each, why="proved twice") for each in signatures]
        self.listing.entries.append(entry)

    def excuses(self, test_id=FLAKY, error=FLAKE, **fields):
        self.lists(test_id, signatures=[signature(error, error)], **fields)

    def rules(self, policy):
        self.listing.policy = parse_policy(policy)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        project = self.path.split("/")[4]
        listing = msgspec.structs.replace(self.server.listing, project=project)
        self._answer(self.server.refusal, listing)

    def do_POST(self):
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        batch = msgspec.json.decode(body, type=Batch)
        events = len(batch.attempts) + len(batch.jobs)
        refusal = self.server.refusal or (413 if events > self.server.most_events else None)
        if not refusal:
            self.server.batches.append(batch)
        self._answer(refusal, {"accepted": events})

    def _answer(self, refusal, content):
        self.server.tokens.append(self.headers["Authorization"])
        self.send_response(refusal or 200)
        self.end_headers()
        self.wfile.write(msgspec.json.encode({"detail": "not now"} if refusal else content))

    def log_message(self, *_):
        pass
