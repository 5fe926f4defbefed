"""The two servers. `langgraph dev` is Elastic-licensed: it gets a venv of its own, and is only observed."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import httpx

from tests.support.paths import PROJECTS
from tests.support.ports import free_port
from tests.support.server import Server, clean_environment
from tests.support.waiting import eventually
from waypost.db.embedded import embedded_postgres

REFERENCE = "langgraph-api==0.16.7"
AUTH_CONFIG = "with_auth.json"

_SHARED_LIBRARIES = (
    "langgraph",
    "langchain",
    "langchain-core",
)  # so that a difference is one between the servers
_QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


def install_reference(venv):
    uv = (sys.executable, "-m", "uv", "--quiet")
    libraries = [f"{name}=={version(name)}" for name in _SHARED_LIBRARIES]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, venv], check=True)
    packages = ["langgraph-cli[inmem]", REFERENCE, *libraries]
    subprocess.run([*uv, "pip", "install", "--python", venv, *packages], check=True)


@contextmanager
def both_servers(config, venv):
    """Clients of the reference and of Waypost, both serving `config`, and a folder that they can read."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with (
            embedded_postgres(folder / "postgres") as database_url,
            _waypost(database_url, config, folder) as waypost,
            _reference(venv, config, folder) as reference,
        ):
            if config == AUTH_CONFIG:
                reference.headers["authorization"] = waypost.headers["authorization"] = "Bearer first"
            yield reference, waypost, folder


@contextmanager
def _reference(venv, config, folder):
    for name in ("main", "compatibility"):  # a copy, because it writes beside the project
        shutil.copytree(PROJECTS / name, folder / name)
    port, log = free_port(), folder / "reference.log"
    options = ["--config", config, "--host", "127.0.0.1", "--port", str(port), "--n-jobs-per-worker", "10"]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [venv / "bin" / "langgraph", "dev", *options, "--no-browser", "--no-reload", "--allow-blocking"],
            cwd=folder / "compatibility",
            env=clean_environment(_QUIET),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    url, headers = f"http://127.0.0.1:{port}", {"connection": "close"}  # it drops connections after a 500

    def answers():
        if process.poll() is not None:
            sys.exit(f"langgraph dev exited with {process.returncode}:\n{log.read_text()}")
        try:
            return http.get("/ok").is_success
        except httpx.TransportError:
            return False

    try:
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as http:
            eventually(answers, timeout=120, interval=0.3)
            yield http
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def _waypost(database_url, config, folder):
    with closing(
        Server(folder, config=PROJECTS / "compatibility" / config, database_url=database_url)
    ) as server:
        yield server.start().http
