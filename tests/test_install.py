"""Installed as a user would install it, Waypost serves from an empty folder with no checkout in sight."""

import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
from uv import find_uv_bin

from tests.support.paths import REPOSITORY
from tests.support.server import Server

pytestmark = pytest.mark.timeout(600)  # with an empty cache, every dependency is downloaded


def uv(*args, cwd):
    finished = subprocess.run([find_uv_bin(), *args], cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--out-dir", folder, cwd=REPOSITORY)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Gets only the declared dependencies. Both installs share it, so those are compiled once."""
    folder = tmp_path_factory.mktemp("venv")
    uv("venv", "--python", sys.executable, folder, cwd=folder)
    return folder


def assert_installs_and_serves(requirement, venv, folder):
    # uv splits this option's value at spaces, so it is given relative to the working folder.
    pinned = ("--constraint", "constraints.txt")
    uv(
        "pip",
        "install",
        "--python",
        venv,
        "--reinstall-package=waypost",
        *pinned,
        requirement,
        cwd=REPOSITORY,
    )

    with closing(Server(folder, command=[venv / "bin" / "waypost"], env={"PYTHONPATH": ""})) as server:
        server.start()
        graphs = {assistant["graph_id"] for assistant in server.sdk.assistants.search()}
        assert graphs >= {"assistant", "cancellation"}

        thread_id = server.sdk.threads.create()["thread_id"]
        question = {"messages": [{"role": "user", "content": "Hello"}]}
        server.sdk.runs.wait(thread_id, "assistant", input=question)
        *_, reply = server.sdk.threads.get_state(thread_id)["values"]["messages"]
        assert reply["type"] == "ai"
        assert reply["content"]

        postgres_pid_file = folder / ".waypost" / "postgres" / "postmaster.pid"
        assert postgres_pid_file.exists()
        server.stop()
        assert not postgres_pid_file.exists(), "the embedded Postgres outlived the server"


def test_the_wheel_claims_only_the_name_waypost_and_holds_no_local_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        paths = [name.split("/") for name in archive.namelist()]
    assert {path[0] for path in paths if not path[0].endswith(".dist-info")} == {"waypost"}
    assert not [path for path in paths if {".env", ".waypost", "__pycache__"} & set(path)]


def test_a_wheel_serves_from_an_empty_folder(wheel, venv, tmp_path):
    assert_installs_and_serves(wheel, venv, tmp_path)


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a git checkout")
def test_a_git_install_serves_from_an_empty_folder(venv, tmp_path):
    """This installs the last commit, so it also finds files that were never added."""
    assert_installs_and_serves(f"waypost @ git+{REPOSITORY.as_uri()}", venv, tmp_path)
