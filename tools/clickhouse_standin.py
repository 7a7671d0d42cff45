"""A stand-in for a ClickHouse server on loopback: its HTTP interface and login, in front of chDB.

It lets the server transport be run where no server installs. It answers one query at a time.
"""

import re
import ssl
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import click
from chdb.session import Session

from flakeband_services.runtime.clickhouse import SETTINGS


class Handler(BaseHTTPRequestHandler):
    engine: Session
    login: str
    turn = threading.Lock()

    def do_POST(self) -> None:
        given = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        sql = "\n".join(filter(None, [given.get("query"), self._body().decode()]))
        try:
            if self.headers["Authorization"] != f"Basic {b64encode(self.login.encode()).decode()}":
                raise RuntimeError("Code: 516. DB::Exception: Authentication failed")
            answer = self._run(sql, given)
            self.send_response(200)
        except RuntimeError as error:
            answer = str(error).encode()
            self.send_response(500)
            self.send_header("X-ClickHouse-Exception-Code", re.findall(r"\d+", str(error))[0])
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def do_GET(self) -> None:
        self.do_POST()

    def _body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _run(self, sql: str, given: dict[str, str]) -> bytes:
        form = re.search(r"FORMAT (\w+)\s*$", sql)
        values = {k.removeprefix("param_"): v for k, v in given.items() if k.startswith("param_")}
        with self.turn:
            self.engine.query(f"USE `{given.get('database', 'default')}`")
            for name in SETTINGS:
                self.engine.query(f"SET {name} = {given.get(name, 'DEFAULT')}")
            return self.engine.query(sql, form[1] if form else "TSV", params=values).bytes()

    def log_message(self, *_words: object) -> None:
        pass


@click.command(help=__doc__)
@click.option("--port", default=8123, show_default=True)
@click.option("--data", type=Path, required=True)
@click.option("--login", required=True, metavar="USER:PASSWORD")
@click.option("--tls", type=Path, help="A file with a key and its certificate.")
def main(port: int, data: Path, login: str, tls: Path | None) -> None:
    Handler.engine, Handler.login = Session(str(data)), login
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
