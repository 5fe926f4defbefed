"""Where the embedded database keeps its files."""

import hashlib
import os
import tempfile
from pathlib import Path

from platformdirs import user_data_path


def default_data_dir() -> Path:
    """`.waypost` in the working folder, or else a folder for this project among the user's own data."""
    project = Path.cwd()
    beside_project = project / ".waypost"
    digest = hashlib.sha256(os.fsencode(project)).hexdigest()[:12]
    in_user_data = user_data_path("waypost", appauthor=False) / f"{project.name or 'root'}-{digest}"
    # Data that exists wins, so that a change of permissions never hides it behind an empty database.
    for folder in (beside_project, in_user_data):
        if os.path.isdir(folder):
            return folder
    return beside_project if _can_hold_private_folder(project) else in_user_data


def create_data_dir(data_dir: Path) -> None:
    data_dir.mkdir(parents=True, exist_ok=True)
    # In a folder that holds the user's own files, this would hide those from git too.
    if not any(data_dir.iterdir()):
        (data_dir / ".gitignore").write_text("*\n")


def _can_hold_private_folder(parent: Path) -> bool:
    """Postgres insists on mode 700, which a Windows drive under WSL or a VM's shared folder cannot keep."""
    try:
        with tempfile.TemporaryDirectory(dir=parent, prefix=".waypost-") as probe:
            return os.name == "nt" or os.stat(probe).st_mode & 0o077 == 0
    except OSError:
        return False
