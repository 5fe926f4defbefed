"""Debian's own nginx and PgBouncer, on loopback. `.ci/services` installs them."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.support.ports import free_port
from tests.support.waiting import eventually

# Only where it keeps its files differs from nginx's defaults.
_NGINX = """
daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    upstream localhost {{ {servers} }}
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://localhost; }} }}
}}
"""
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={postgres_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_login_retry = 1
"""


@contextmanager
def nginx(server, backup=None):
    """With one as the backup, a test knows which replica gets a request."""
    port, listed = free_port(), f"server 127.0.0.1:{server.port};"
    if backup:
        listed += f" server 127.0.0.1:{backup.port} backup;"
    url, files = f"http://127.0.0.1:{port}", {"nginx.conf": _NGINX.format(servers=listed, port=port)}
    with (
        _running("nginx", ["-p", ".", "-c", "nginx.conf", "-e", "stderr"], files, port),
        httpx.Client(base_url=url, timeout=60, trust_env=False) as http,
        get_sync_client(url=url, api_key=None) as sdk,
    ):
        yield SimpleNamespace(http=http, sdk=sdk)


@contextmanager
def pgbouncer(database_url):
    """Few server connections, taken in turn, show up any session state."""
    port, direct = free_port(), urlsplit(database_url)
    files = {
        "pgbouncer.ini": _PGBOUNCER.format(postgres_port=direct.port, port=port),
        "users": f'"{direct.username}" "{direct.password}"\n',
    }
    with _running("pgbouncer", ["--quiet", "pgbouncer.ini"], files, port) as process:
        yield SimpleNamespace(url=database_url.replace(f":{direct.port}/", f":{port}/"), process=process)


@contextmanager
def _running(name, arguments, files, port):
    program = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed. Run .ci/services.")
    user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).write_text(text)
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen([program, *arguments], cwd=folder, user=user) as process:
            try:
                eventually(lambda: _listens(port))
                yield process
            finally:
                process.terminate()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
