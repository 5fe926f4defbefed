"""A real `waypost serve` process, and the clients to talk to it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_client, get_sync_client

from tests.support.ports import free_port
from tests.support.postgres import sql
from tests.support.waiting import eventually
from waypost.db.embedded import embedded_postgres

WAYPOST = (sys.executable, "-m", "waypost")

# A developer's own settings, tracing and model keys must not steer a test, or be billed by one.
_PRIVATE_PREFIXES = ("WAYPOST_", "GRAPHS_", "LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_", "OPENAI_", "ANTHROPIC_")
_START_SECONDS = 90
_STOP_SECONDS = 40


def clean_environment(extra=None):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_PRIVATE_PREFIXES)}
    return inherited | {"PYTHONUNBUFFERED": "1"} | {name: str(value) for name, value in (extra or {}).items()}


class Server:
    """Runs in `folder`. With no `config` or no `database_url`, the server falls back on its defaults."""

    def __init__(self, folder, *, config=None, database_url=None, env=None, args=(), command=WAYPOST):
        self.folder = Path(folder)
        self.config = config and Path(config).resolve()
        self.database_url = database_url
        self.env = dict(env or {})
        self.args = list(args)
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.sdk = get_sync_client(url=self.url, api_key=None)
        self._log_file = self.folder / f"server-{self.port}.log"

    @property
    def pid(self):
        return self.process.pid

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def async_sdk(self):
        """A new client each time, because one is tied to the event loop that first uses it."""
        return get_client(url=self.url, api_key=None)

    def start(self, wait=True):
        """Start, or start again on the same port and database."""
        assert not self.running, "the server is already running"
        arguments = ["serve", "--port", self.port]
        if self.config:
            arguments += ["--config", self.config]
        if self.database_url:
            arguments += ["--database-url", self.database_url]
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [str(part) for part in (*self.command, *arguments, *self.args)],
                cwd=self.folder,
                env=clean_environment(self.env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # so that `kill` reaches its worker processes too
            )
        if wait:
            self.wait_until_up()
        return self

    def wait_until_up(self):
        try:
            eventually(self._answers, timeout=_START_SECONDS)
        except AssertionError:
            pytest.fail(f"The server did not answer within {_START_SECONDS} s:\n{self.log()}", pytrace=False)

    def stop(self):
        """Send SIGTERM, wait, and return the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            pytest.fail(f"The server did not stop within {_STOP_SECONDS} s:\n{self.log()}", pytrace=False)

    def kill(self):
        if self.process.returncode is None:  # once reaped, its id may be someone else's
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()

    def close(self):
        self.http.close()
        self.sdk.close()
        if self.running:
            self.kill()
        for pid_file in self.folder.glob("*/postgres/postmaster.pid"):
            with embedded_postgres(pid_file.parents[1]):
                pass  # adopts the embedded Postgres that a killed server left behind, and stops it

    def log(self):
        """Everything that it has printed, over all its starts."""
        return self._log_file.read_text(errors="replace")

    def sql(self, query, params=None):
        """Run and commit one statement in the server's database. Return its rows as dicts."""
        return sql(self.database_url, query, params)

    def cli(self, *args, env=None, input=""):
        """Run `waypost ...` with this server's database, project and environment."""
        own = {"WAYPOST_DATABASE_URL": self.database_url, "WAYPOST_CONFIG": self.config}
        settings = {name: value for name, value in own.items() if value}
        return subprocess.run(
            [str(part) for part in (*self.command, *args)],
            cwd=self.folder,
            env=clean_environment(self.env | settings | (env or {})),
            input=input,
            capture_output=True,
            text=True,
            timeout=_START_SECONDS,
        )

    def _answers(self):
        if not self.running:
            pytest.fail(f"The server exited with {self.process.returncode}:\n{self.log()}", pytrace=False)
        try:
            return self.http.get("/ok", timeout=2).is_success
        except httpx.TransportError:
            return False
