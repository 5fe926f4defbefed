"""The embedded Postgres, with real processes."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
from filelock import FileLock

from tests.support.postgres import sql
from tests.support.waiting import eventually
from waypost.db.embedded import default_data_dir, embedded_postgres
from waypost.domain.errors import StartupError

linux_root_only = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="is about running as root on Linux"
)

# Uses the database until its input closes. On Ctrl-C it makes one more query, as a draining server would.
USER = """
import signal, sys, pathlib, psycopg
from waypost.db.embedded import embedded_postgres
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
with embedded_postgres(pathlib.Path(sys.argv[1])) as url, psycopg.connect(url) as connection:
    try:
        print(url, flush=True)
        sys.stdin.read()
    except KeyboardInterrupt:
        print(connection.execute("SELECT 'drained' FROM pg_sleep(0.3)").fetchone()[0])
"""


@pytest.fixture(scope="module")
def initialized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("initialized")
    with embedded_postgres(folder) as url:
        sql(url, "CREATE TABLE notes AS SELECT 'kept' AS note")
    return folder


@pytest.fixture
def data_dir(initialized, tmp_path):
    """A stopped cluster. Copying one is quicker than making one."""
    return Path(shutil.copytree(initialized, tmp_path / 'my "données" $HOME'))


@pytest.fixture
def start_user():
    with ExitStack() as cleanup:

        def start(data_dir, prefix=()):
            command = [*prefix, sys.executable, "-c", USER, data_dir]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            return cleanup.enter_context(
                subprocess.Popen(command, text=True, start_new_session=True, **pipes)
            )

        yield start


def url_of(user):
    url = user.stdout.readline().strip()
    assert url, "the process failed to start Postgres"
    return url


def leave(user):
    user.stdin.close()
    assert user.wait(30) == 0


def value(url, query):
    [row] = sql(url, query)
    return next(iter(row.values()))


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def postmaster(data_dir):
    return psutil.Process(int((data_dir / "postgres" / "postmaster.pid").read_text().split()[0]))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_data_outlives_a_restart_and_a_move_and_postgres_stops_on_exit(data_dir):
    with embedded_postgres(data_dir) as url:
        assert value(url, "SELECT note FROM notes") == "kept"
    assert not is_listening(url)


def test_postgres_stops_when_the_body_fails_and_the_error_is_left_alone(data_dir):
    with pytest.raises(FileNotFoundError), embedded_postgres(data_dir) as url:
        raise FileNotFoundError
    assert not is_listening(url)


def test_it_is_durable_private_and_fit_for_use(data_dir, monkeypatch):
    with (data_dir / "postgres" / "postgresql.conf").open("a") as conf:
        conf.write("fsync = off\n")
    monkeypatch.setenv("PGDATA", "/nowhere")
    with embedded_postgres(data_dir) as url:
        assert value(url, "SHOW fsync") == "on"
        assert value(url, "SHOW listen_addresses") == "127.0.0.1"
        assert value(url, "SHOW unix_socket_directories") == ""
        assert value(url, "SHOW server_encoding") == "UTF8"
        assert value(url, "SELECT lower('ÉΩ')") == "éω"
        assert int(value(url, "SHOW max_connections")) >= 200
        sql(url, "CREATE EXTENSION vector")
        assert value(url, "SELECT '[0,0]'::vector <-> '[3,4]'") == 5
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(url, password="guess")
    assert stat.S_IMODE((data_dir / "password").stat().st_mode) == 0o600


def test_processes_that_start_together_share_one_postgres_until_the_last_leaves(tmp_path, start_user):
    *early, last = users = [start_user(tmp_path / "new folder") for _ in range(3)]
    [url] = {url_of(user) for user in users}
    for user in early:
        leave(user)
        assert value(url, "SELECT 1") == 1
    leave(last)
    assert not is_listening(url)


def test_it_can_be_left_from_another_thread(data_dir):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        url = pool.submit(stack.enter_context, embedded_postgres(data_dir)).result()
    assert not is_listening(url)


def test_an_orphan_is_adopted_and_then_stopped(data_dir, start_user):
    user = start_user(data_dir)
    url_of(user)
    orphan = postmaster(data_dir)
    user.kill()
    user.wait()
    with embedded_postgres(data_dir) as url:
        assert postmaster(data_dir) == orphan
    assert not is_listening(url)


def test_a_killed_postgres_comes_back_at_the_same_url_with_its_commits(data_dir):
    with embedded_postgres(data_dir) as url:
        sql(url, "UPDATE notes SET note = 'committed'")
        server = postmaster(data_dir)
        children = server.children()
        server.kill()
        psutil.wait_procs(children, timeout=15)
        with embedded_postgres(data_dir):
            assert value(url, "SELECT note FROM notes") == "committed"


def test_joining_while_a_killed_postgres_lingers_does_not_move_it_to_another_port(data_dir):
    with embedded_postgres(data_dir) as url:
        server = postmaster(data_dir)
        lingering, *_ = children = server.children()
        lingering.suspend()
        try:
            server.kill()
            eventually(lambda: has_ended(server))
            with pytest.raises(StartupError, match="still in use"), embedded_postgres(data_dir):
                pass
        finally:
            lingering.resume()
        eventually(lambda: all(map(has_ended, children)))
        with embedded_postgres(data_dir) as joined:
            assert (joined, value(url, "SELECT note FROM notes")) == (url, "kept")


def test_a_pid_file_that_names_another_process_is_not_believed(data_dir, initialized):
    with embedded_postgres(initialized) as other_url:
        shutil.copy(initialized / "postgres" / "postmaster.pid", data_dir / "postgres")
        with embedded_postgres(data_dir) as url:
            assert Path(value(url, "SHOW data_directory")) == data_dir / "postgres"
        assert is_listening(other_url)


def test_a_first_start_that_was_killed_does_not_spoil_the_next(tmp_path, start_user):
    user = start_user(tmp_path)
    eventually(lambda: list(tmp_path.glob("*/cluster/PG_VERSION")), timeout=60, interval=0.01)
    [initdb] = psutil.Process(user.pid).children()
    user.kill()
    os.killpg(initdb.pid, signal.SIGKILL)
    with embedded_postgres(tmp_path) as url:
        assert value(url, "SELECT 1") == 1
    assert not list(tmp_path.glob("postgres-init-*"))


def test_ctrl_c_leaves_postgres_up_until_the_process_is_done(data_dir, start_user):
    user = start_user(data_dir)
    url = url_of(user)
    os.killpg(user.pid, signal.SIGINT)
    assert user.stdout.read() == "drained\n"
    assert not is_listening(url)


def test_data_of_another_postgres_version_is_refused(data_dir):
    (data_dir / "postgres" / "PG_VERSION").write_text("16\n")
    with pytest.raises(StartupError, match="is from Postgres 16"), embedded_postgres(data_dir):
        pass


def test_a_failed_start_names_the_cause(data_dir):
    (data_dir / "postgres" / "postgresql.conf").write_text("shared_buffers = plenty\n")
    with (
        pytest.raises(StartupError, match=r"postgresql\.conf.* contains errors"),
        embedded_postgres(data_dir),
    ):
        pass


def test_an_unusable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StartupError, match=r"data folder .*file"), embedded_postgres(tmp_path / "file"):
        pass


def test_a_folder_in_use_by_another_container_is_refused(data_dir):
    with (
        FileLock(data_dir / "users" / "1@replica-2"),
        pytest.raises(StartupError, match="replica-2"),
        embedded_postgres(data_dir),
    ):
        pass


@linux_root_only
@pytest.mark.parametrize("prefix", [(), ("setpriv", "--bounding-set=-dac_read_search,-sys_ptrace")])
def test_root_works_under_a_closed_folder_and_leaves_it_closed(data_dir, start_user, prefix):
    """The second case has Docker's default capabilities."""
    data_dir.parent.chmod(0o700)
    user = start_user(data_dir, prefix)
    url = url_of(user)
    assert value(url, "SELECT note FROM notes") == "kept"
    assert postmaster(data_dir).username() == "nobody"
    leave(user)
    assert not is_listening(url)
    assert stat.S_IMODE(data_dir.parent.stat().st_mode) == 0o700


@linux_root_only
def test_an_ordinary_user_works_and_root_can_then_use_the_same_data(start_user):
    # The interpreter may be under /root, so this user may read everything, but write only its own files.
    as_daemon = ["setpriv", "--reuid=daemon", "--regid=daemon", "--clear-groups"]
    as_daemon += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    as_daemon += ["--securebits=+no_setuid_fixup"]
    if subprocess.run([*as_daemon, "true"]).returncode != 0:
        pytest.skip("this container withholds the capability")
    with tempfile.TemporaryDirectory() as home:
        shutil.chown(home, "daemon")
        data_dir = Path(home) / ".waypost"
        user = start_user(data_dir, as_daemon)
        sql(url_of(user), "CREATE TABLE mine ()")
        leave(user)
        with embedded_postgres(data_dir) as url:
            assert postmaster(data_dir).username() == "daemon"
            sql(url, "SELECT FROM mine")
        user = start_user(data_dir, as_daemon)
        sql(url_of(user), "SELECT FROM mine")
        leave(user)


def test_the_default_folder_is_in_the_project_and_hidden_from_git(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)
    assert default_data_dir() == tmp_path / ".waypost"
    with embedded_postgres(default_data_dir()):
        assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


@pytest.mark.skipif(sys.platform != "linux", reason="needs folders that not even root can write to")
def test_projects_that_cannot_hold_data_each_get_a_folder_in_the_users_own(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    folders = set()
    for project in ("/proc", "/proc/sys"):
        monkeypatch.chdir(project)
        folders.add(default_data_dir())
    assert [folder.parent for folder in folders] == [tmp_path / "waypost"] * 2
