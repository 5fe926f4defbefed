import socket
import subprocess

import pytest

from tests.support.paths import MAIN_CONFIG
from tests.support.ports import free_port
from tests.support.server import WAYPOST, clean_environment
from tests.support.threads import Thread


def refusal(folder, *args, env=None):
    command = [*WAYPOST, "serve", "--config", MAIN_CONFIG, "--port", free_port(), *args]
    ended = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=clean_environment(env),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ended.returncode == 1
    assert len(ended.stderr.splitlines()) == 1, ended.stderr
    return ended.stderr


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is taken" in refusal(tmp_path, "--port", port)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/db", "Cannot reach the database"),
        ("mysql:hunter2", "not of the form"),
    ],
)
def test_a_bad_database_is_named_without_its_password(tmp_path, url, cause):
    message = refusal(tmp_path, "--database-url", url.format(port=free_port()))
    assert cause in message
    assert "hunter2" not in message


def test_a_bad_setting_in_a_dotenv_from_windows_is_named(tmp_path):
    (tmp_path / ".env").write_text(
        "WAYPOST_POOL_SIZE = many\nOTHER=é\n", encoding="utf-8-sig", newline="\r\n"
    )
    assert "WAYPOST_POOL_SIZE" in refusal(tmp_path)


def test_servers_that_start_together_migrate_once_and_share_the_work(serve, database_url):
    servers = [serve(database_url=database_url, wait=False) for _ in range(3)]
    for server in servers:
        server.wait_until_up()
    thread = Thread(servers[0], "approval")
    thread.wait(input={})
    assert servers[1].sdk.runs.wait(thread.id, "approval", command={"resume": "yes"})["value"] == "yes"
    banner = servers[2].log()
    assert all(
        part in banner for part in (servers[2].url, str(MAIN_CONFIG), "approval", "PostgreSQL at", "curl")
    )
