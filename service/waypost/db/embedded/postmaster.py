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


def _serves(pid: int, cluster_dir: Path) -> bool:
    """After a reboot, or in a copy of the folder, the recorded pid may be some other process's."""
    try:
        process = psutil.Process(pid)
        if not process.name().startswith("postgres") or process.status() == psutil.STATUS_ZOMBIE:
            return False
        return cluster_dir.samefile(process.cwd())
    except psutil.AccessDenied:
        # Root in a container may not look into another user's process. Its arguments are public.
        return _names_folder(pid, cluster_dir)
    except (psutil.NoSuchProcess, FileNotFoundError):
        return False


def _names_folder(pid: int, cluster_dir: Path) -> bool:
    try:
        return str(cluster_dir) in psutil.Process(pid).cmdline()
    except psutil.Error:
        return False
