"""Reads what a cluster's `postmaster.pid` says about the server that wrote it."""

from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Postmaster:
    pid: int
    port: int
    ready: bool
    alive: bool


def read_postmaster(cluster_dir: Path) -> Postmaster | None:
    try:
        lines = (cluster_dir / "postmaster.pid").read_bytes().splitlines()
        pid, port = int(lines[0]), int(lines[3])
    except (FileNotFoundError, IndexError, ValueError):  # a power cut can leave the file empty
        return None
    return Postmaster(pid, port, ready=lines[-1].strip() == b"ready", alive=_serves(pid, cluster_dir))


def identifying_setting(cluster_dir: Path) -> str:
    """Put on the server's command line, it tells the server of this folder from every other process."""
    folder = cluster_dir.stat()
    return f"cluster_name=waypost-{folder.st_dev}-{folder.st_ino}"


def _serves(pid: int, cluster_dir: Path) -> bool:
    """After a reboot, or in a copy of the folder, the recorded pid may be some other process's."""
    try:
        return identifying_setting(cluster_dir) in psutil.Process(pid).cmdline()
    except psutil.Error:
        return False
