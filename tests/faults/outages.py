"""A Postgres of the test's own, which it may stop, crash, freeze and cut off."""

import signal
from contextlib import contextmanager, suppress

import psutil

from tests.support.postgres import Postgres, sql
from waypost.db.embedded import embedded_postgres
from waypost.db.embedded.postmaster import read_postmaster
from waypost.db.embedded.programs import Programs


class FragilePostgres(Postgres):
    def __init__(self, url, folder):
        super().__init__(url)
        self._cluster, self._log = folder / "postgres", folder / "postgres.log"

    @contextmanager
    def stopped(self):
        with self._down("fast"):
            yield

    @contextmanager
    def crashed(self):
        with self._down("immediate"):
            yield

    @contextmanager
    def frozen(self):
        """Its connections stay open and nothing comes back, as when its host hangs."""
        postmaster = psutil.Process(read_postmaster(self._cluster).pid)
        postmaster.suspend()
        processes = [postmaster, *postmaster.children()]
        _signal(processes, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def cut_connections(self):
        sql(
            self.url,
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'waypost'",
        )

    @contextmanager
    def _down(self, mode):
        self._pg_ctl("stop", f"--mode={mode}")
        try:
            yield
        finally:
            self._pg_ctl("restart")  # unlike `start`, with the port and options that it had

    def _pg_ctl(self, *arguments):
        done = Programs(self._cluster).run(
            "pg_ctl", *arguments, "--pgdata=.", cwd=self._cluster, log=self._log
        )
        assert done, self._log.read_text()


@contextmanager
def fragile_postgres(folder):
    with embedded_postgres(folder) as url:
        yield FragilePostgres(url, folder)


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
