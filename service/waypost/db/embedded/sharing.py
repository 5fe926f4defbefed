"""Lets several processes use one cluster: the first starts it, and the last to leave stops it."""

import socket
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from waypost.db.embedded.cluster import Cluster
from waypost.db.embedded.folder import create_data_dir
from waypost.domain.errors import StartupError

_CONTROL_WAIT_SECONDS = 180


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[str]:
    """Yield the URL of the Postgres in `data_dir`, which is created and started if need be."""
    data_dir = data_dir.expanduser().resolve()
    cluster = Cluster(data_dir)
    with ExitStack() as on_exit:
        with _explaining_failures(data_dir):
            create_data_dir(data_dir)
            with _control(data_dir):
                _refuse_other_hosts(cluster)
                if (killed := cluster.killed_postmaster()) and _hosts_of_live_users(data_dir):
                    cluster.restart(killed)  # a plain start may choose a port that they do not know
                on_exit.callback(_leave, cluster, _join(data_dir))
                url = cluster.ensure_running()
        yield url


def restart_if_killed(data_dir: Path) -> bool:
    """For a process inside `embedded_postgres`. Returns whether it was this one that started it again."""
    cluster = Cluster(data_dir)
    if not cluster.killed_postmaster():
        return False
    with _control(data_dir):
        if killed := cluster.killed_postmaster():  # unless another user was quicker
            cluster.restart(killed)
        return killed is not None


def _control(data_dir: Path) -> BaseFileLock:
    """Held while joining, restarting or leaving, so that nobody joins a cluster that is about to stop."""
    return FileLock(data_dir / "control.lock", timeout=_CONTROL_WAIT_SECONDS)


def _join(data_dir: Path) -> BaseFileLock:
    """Each user holds a lock on a file of its own. The OS drops it on `kill -9`, as it would not a count."""
    users = data_dir / "users"
    users.mkdir(exist_ok=True)
    membership = FileLock(users / f"{uuid.uuid4().hex}@{socket.gethostname()}", thread_local=False)
    membership.acquire()
    return membership


def _leave(cluster: Cluster, membership: BaseFileLock) -> None:
    with _explaining_failures(cluster.data_dir), _control(cluster.data_dir):
        membership.release()
        if not _hosts_of_live_users(cluster.data_dir):
            cluster.stop()


def _hosts_of_live_users(data_dir: Path) -> set[str]:
    """Also clears away the files of users that are gone."""
    hosts = set()
    for path in list(data_dir.glob("users/*@*")):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            hosts.add(path.name.partition("@")[2])
        else:
            path.unlink(missing_ok=True)
    return hosts


def _refuse_other_hosts(cluster: Cluster) -> None:
    """Postgres cannot see its twin in another container, and two of them on one folder corrupt it."""
    others = _hosts_of_live_users(cluster.data_dir) - {socket.gethostname()}
    if others and not cluster.is_running():
        raise StartupError(
            f"The data folder {cluster.data_dir} is in use on another host or container ({min(others)}). "
            "To share a database between hosts, set WAYPOST_DATABASE_URL."
        )


@contextmanager
def _explaining_failures(data_dir: Path) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise StartupError(
            f"Another process is stuck starting or stopping Postgres in {data_dir}."
        ) from error
    except OSError as error:
        raise StartupError(f"Cannot use the data folder {data_dir}: {error}") from error
