"""A scripted endpoint on loopback, and a skill to run against it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from textwrap import dedent

from click.testing import CliRunner

from flakeband.cli import main

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/skills"
KEY = "zq7-Tn4/xKp92mWv"
SKILL = """\
name: shop
model: small
system_prompt: Help with orders.
tools:
  - name: query
    parameters:
      order_id: {type: string, required: true}
      note: {type: string}
  - name: cancel
    parameters:
      order_id: {type: string}
"""
ASKS = "conversation:\n  - role: user\n    content: Where is order A1?\n"
SHIPPED = f"{ASKS}expected:\n  required_facts: [shipped]\n"
HANG, DROP = object(), object()


def says(content, finish_reason="stop", **message):
    choice = {"message": {"content": content} | message, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}


def calls(name="query", text=None, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments) if text is None else text}
    call = {"id": "c1", "type": "function", "function": function}
    return says(None, "tool_calls", tool_calls=[call])


def refuses(status, text="Sorry", **headers):
    return status, text, {name.replace("_", "-"): value for name, value in headers.items()}


class Endpoint(ThreadingHTTPServer):
    """`answer` maps a request's body to text, `says`, `calls`, `refuses`, HANG or DROP."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda body: "It has shipped."
        self.requests, self.keys, self.closing = [], set(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def script(self, *replies):
        """In turn. The last is repeated."""
        left = list(replies)
        self.answer = lambda body: left.pop(0) if left[1:] else left[0]

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        assert self.path == "/v1/chat/completions"
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.add(self.headers["Authorization"])
        reply = self.server.answer(body)
        if reply is HANG:
            self.server.closing.wait()
        if reply in (HANG, DROP):
            self.close_connection = True
            return
        if not isinstance(reply, tuple):
            reply = says(reply) if isinstance(reply, str) else reply
            reply = 200, json.dumps({"model": body["model"]} | reply), {}
        status, text, headers = reply
        self.send_response(status)
        own = {"Content-Type": "application/json", "Content-Length": len(text.encode())}
        for name, value in (own | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(dedent(text).encode() if isinstance(text, str) else text)


def shop(skill=SKILL, **cases):
    write({"skills/shop/skill.yaml": skill})
    write({f"skills/shop/cases/{name}.yaml": text for name, text in cases.items()})


def numbered(count):
    """Cases c0, c1, …, which ask after order 0, 1, … and want to hear "shipped"."""
    return {f"c{n}": SHIPPED.replace("A1", str(n)) for n in range(count)}


def order_in(body):
    return int(body["messages"][1]["content"].split()[-1].rstrip("?"))


def skills(*arguments):
    return CliRunner().invoke(main, ["skills", *map(str, arguments)], catch_exceptions=False)


def run(*arguments, source="real"):
    """The results by id."""
    done = skills("run", "--source", source, "--json", *arguments)
    results = {case["id"]: case for case in map(json.loads, done.stdout.splitlines())}
    failed = any(case["status"] == "fail" for case in results.values())
    assert done.exit_code == failed, done.stderr
    return results


def once(case, skill=SKILL):
    shop(skill, a=case)
    return run("--samples", 1)["a"]


def kinds(result):
    return [failure["kind"] for failure in result["samples"][0]["failures"]]
