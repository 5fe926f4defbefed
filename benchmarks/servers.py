"""Starts the servers that are compared, each alone and on a fresh database."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg
from psycopg.conninfo import conninfo_to_dict

from waypost.db.embedded import embedded_postgres

YARDSTICK = Path(__file__).parent / "yardstick"
_UVICORN = ["-m", "uvicorn", "--no-access-log", "--timeout-keep-alive", "120"]


@dataclass
class Running:
    url: str
    database_url: str
    pid: int
    seconds_to_start: float


@contextmanager
def postgres(url: str | None) -> Iterator[str]:
    """The given server, or else an embedded one that is thrown away."""
    with ExitStack() as stack:
        if url is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            url = stack.enter_context(embedded_postgres(Path(folder)))
        yield url


@contextmanager
def fresh_database(admin_url: str) -> Iterator[str]:
    name, parts = f"benchmark_{uuid4().hex}", conninfo_to_dict(admin_url)
    with psycopg.connect(admin_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield (
                "postgresql://{user}:{password}@{host}:{port}/".format_map(
                    {"password": "", "port": 5432} | parts
                )
                + name
            )
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def waypost(database_url: str, folder: Path = YARDSTICK):
    return _serve(
        [sys.executable, "-m", "waypost", "serve"],
        folder,
        database_url,
        {"WAYPOST_DATABASE_URL": database_url},
    )


def plain(database_url: str):
    return _serve(
        [sys.executable, *_UVICORN, "plain:app"], YARDSTICK, database_url, {"DATABASE_URL": database_url}
    )


def aegra(python: str, database_url: str):
    env = {"DATABASE_URL": database_url, "AEGRA_CONFIG": "langgraph.json", "LOG_LEVEL": "WARNING"}
    return _serve([python, *_UVICORN, "aegra_api.main:app"], YARDSTICK, database_url, env, health="/health")


@contextmanager
def _serve(
    command: Sequence[str], folder: Path, database_url: str, env: Mapping[str, str], health: str = "/ok"
) -> Iterator[Running]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, started = f"http://127.0.0.1:{port}", time.perf_counter()
    with tempfile.TemporaryFile("w+") as log, httpx.Client(trust_env=False) as http:
        process = subprocess.Popen(
            [*command, "--port", str(port)], cwd=folder, env=os.environ | env, stdout=log, stderr=log
        )
        try:
            while True:
                with suppress(httpx.TransportError):
                    if http.get(url + health).is_success:
                        break
                if process.poll() is not None or time.perf_counter() - started > 120:
                    log.seek(0)
                    raise SystemExit(f"{' '.join(command)} did not start:\n{log.read()}")
                time.sleep(0.02)
            yield Running(url, database_url, process.pid, time.perf_counter() - started)
        finally:
            process.terminate()
            process.wait()
