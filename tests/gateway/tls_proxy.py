"""A real nginx in front of the gateway: it ends TLS, and serves the page under a prefix."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.gateway.stack import until
from tools.kafka_broker import free_port

CONFIG = """daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
http {{
  access_log off;
  {temporary}
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/cert.pem;
    ssl_certificate_key {folder}/key.pem;
    location /flakes/ {{
      proxy_pass {upstream}/;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr;
    }}
  }}
}}"""


@contextmanager
def tls_proxy(folder, upstream):
    program, port = shutil.which("nginx") or "/usr/sbin/nginx", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    temporary = " ".join(f"{kind}_temp_path {folder};" for kind in kinds)
    config = folder / "nginx.conf"
    config.write_text(
        CONFIG.format(folder=folder, port=port, upstream=upstream, temporary=temporary)
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", config]) as process:
        try:
            until(lambda: _listens(port))
            yield f"https://127.0.0.1:{port}/flakes"
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
