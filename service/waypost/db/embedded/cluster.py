"""Creates, starts and stops one Postgres cluster. The caller keeps other processes from doing the same."""

import os
import re
import secrets
import shutil
import socket
import tempfile
import time
from pathlib import Path

from waypost.db.embedded.postmaster import Postmaster, identifying_setting, read_postmaster
from waypost.db.embedded.programs import MAJOR_VERSION, Programs, open_private
from waypost.domain.errors import StartupError

_HOST = "127.0.0.1"
_USER = "waypost"
_WAIT_SECONDS = 120
_START_ATTEMPTS = 3

_INITDB_OPTIONS = (
    f"--username={_USER}",
    "--auth=scram-sha-256",
    "--encoding=UTF8",
    # Built into Postgres: it folds the case of any alphabet, and no OS upgrade changes its sort order.
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    # These go into postgresql.conf, where they can be tuned.
    "--set=max_connections=300",
    "--set=timezone=UTC",
)
# Given at every start, so that postgresql.conf cannot undo them.
_SERVER_OPTIONS = f"-c listen_addresses={_HOST} -c unix_socket_directories= -c fsync=on"


class Cluster:
    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self._dir = data_dir / "postgres"
        self._log = data_dir / "postgres.log"
        self._password_file = data_dir / "password"
        self._pid_file = self._dir / "postmaster.pid"

    def ensure_running(self) -> str:
        """Return the URL. A server that is already up, perhaps left by a killed process, is adopted."""
        if not self._dir.exists():
            self._create()
        self._check_version()
        password = self._password_file.read_text().strip()
        postmaster = self._settled_postmaster() or self._start()
        return f"postgresql://{_USER}:{password}@{_HOST}:{postmaster.port}/postgres"

    def is_running(self) -> bool:
        postmaster = read_postmaster(self._dir)
        return postmaster is not None and postmaster.alive

    def killed_postmaster(self) -> Postmaster | None:
        """A server that is stopped in order removes its pid file, so one that is left tells of a crash."""
        postmaster = read_postmaster(self._dir)
        return postmaster if postmaster and not postmaster.alive else None

    def restart(self, killed: Postmaster) -> None:
        """On its port or not at all, since its users know no other."""
        # Raises if the port is taken, perhaps by a Postgres that was started on this folder by hand.
        socket.create_server((_HOST, killed.port)).close()
        record = self._pid_file.read_bytes()
        if not self._start_on(killed.port):
            self._pid_file.write_bytes(record)  # so that the next try, by any process, knows the port
            raise self._failure("start")

    def stop(self) -> None:
        if self.is_running() and not self._pg_ctl("stop", "--mode=fast") and self.is_running():
            raise self._failure("stop")

    def _create(self) -> None:
        """Build the cluster aside and move it into place, so that a crash cannot leave half of one."""
        for abandoned in self.data_dir.glob("postgres-init-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with open(self._password_file, "w", opener=open_private) as file:
            file.write(secrets.token_urlsafe(32))
            file.flush()
            os.fsync(file.fileno())

        programs = Programs(self._dir)
        with tempfile.TemporaryDirectory(dir=self.data_dir, prefix="postgres-init-") as name:
            staging = Path(name)
            shutil.copy(self._password_file, staging / "password")
            programs.hand_over(staging)
            options = ("--pgdata=cluster", "--pwfile=password", "--no-instructions", *_INITDB_OPTIONS)
            if not programs.run("initdb", *options, cwd=staging, log=self._log):
                raise self._failure("be set up")
            (staging / "cluster").rename(self._dir)

    def _check_version(self) -> None:
        found = (self._dir / "PG_VERSION").read_text().strip()
        if found != MAJOR_VERSION:
            raise StartupError(
                f"The data in {self._dir} is from Postgres {found}, but Waypost embeds Postgres "
                f"{MAJOR_VERSION}. Convert it with pg_upgrade, or choose another --data-dir."
            )

    def _settled_postmaster(self) -> Postmaster | None:
        """The running server, if any. One that is starting or stopping is given time to finish."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while (postmaster := read_postmaster(self._dir)) and postmaster.alive:
            if postmaster.ready:
                return postmaster
            if time.monotonic() > deadline:
                raise self._failure("become ready")
            time.sleep(0.05)
        return None

    def _start(self) -> Postmaster:
        crashed = read_postmaster(self._dir)
        # On its old port, processes that outlived a crash of Postgres find it again.
        port = crashed.port if crashed else _free_port()
        Programs(self._dir).hand_over(self._dir)
        self._begin_new_log()
        for _ in range(_START_ATTEMPTS):
            if postmaster := self._start_on(port):
                return postmaster
            port = _free_port()  # someone may have taken the last one first
        raise self._failure("start")

    def _start_on(self, port: int) -> Postmaster | None:
        # Postgres would take any process that now has the recorded pid for a running server.
        self._pid_file.unlink(missing_ok=True)
        self._pg_ctl("start", f"--options=-p {port} {_SERVER_OPTIONS} -c {identifying_setting(self._dir)}")
        return self._settled_postmaster()

    def _begin_new_log(self) -> None:
        """Emptied in place, so that it keeps its owner when root runs a user's cluster."""
        if self._log.exists():
            os.truncate(self._log, 0)

    def _pg_ctl(self, *arguments: str) -> bool:
        # pg_ctl hands the folder's name to a shell, which would act on a `$` or a quote in a full path.
        options = ("--pgdata=.", "--silent", "--wait", f"--timeout={_WAIT_SECONDS}")
        return Programs(self._dir).run("pg_ctl", *arguments, *options, cwd=self._dir, log=self._log)

    def _failure(self, action: str) -> StartupError:
        log = self._log.read_text(errors="replace").strip()
        causes = re.findall(r"(?:FATAL|PANIC|error): +(.+)", log) or log.splitlines() or ["no output"]
        return StartupError(f"The embedded Postgres could not {action}: {causes[-1]} (see {self._log})")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        return int(probe.getsockname()[1])
