import re
import subprocess
import sys

import pytest
import typer.main

from tests.support.paths import REPOSITORY
from waypost.cli.main import app
from waypost.domain.errors import StartupError
from waypost.domain.settings import Settings, load_settings, misspelt_settings

PAGE = (REPOSITORY / "docs/settings.md").read_text()


def test_every_setting_is_documented_with_its_default():
    rows = re.findall(r"^\| `WAYPOST_(\w+)` \|(?: `--[\w-]+` \|| \|(?= `))? (?:`(.*?)` )?\|", PAGE, re.M)
    assert {name.lower(): default for name, default in rows} == {
        name: "" if field.default is None else str(field.default).lower()
        for name, field in Settings.model_fields.items()
    }


def test_every_option_of_serve_is_documented_beside_its_setting():
    options = typer.main.get_command(app).commands["serve"].params
    documented = re.findall(r"^\| `WAYPOST_(\w+)` \| `(--[\w-]+)`", PAGE, re.M)
    assert dict(documented) == {option.name.upper(): option.opts[0] for option in options}


@pytest.mark.parametrize(("name", "value"), [("WORKERS", "0"), ("ROLE", "both"), ("LEASE_SECONDS", "inf")])
def test_an_unusable_value_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"WAYPOST_{name}", value)
    with pytest.raises(StartupError, match=f"WAYPOST_{name}"):
        load_settings()


def test_a_level_is_taken_as_people_write_it(monkeypatch):
    monkeypatch.setenv("WAYPOST_LOG_LEVEL", " DEBUG ")
    assert load_settings().log_level == "debug"


def test_a_misspelt_setting_is_named(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("WAYPOST_DATABSE_URL=postgresql://db/waypost")
    for name in ("PORT", "URL", "API_KEY", "SERVICE_HOST", "SERVICE_PORT", "PORT_8123_TCP"):
        monkeypatch.setenv(f"WAYPOST_{name}", "1")
    assert misspelt_settings() == [
        "WAYPOST_DATABSE_URL is unknown and has no effect. Did you mean WAYPOST_DATABASE_URL?"
    ]


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "waypost", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "waypost.cli.serve" in imported
    assert not re.findall(r"\| +(langgraph|langchain_core|fastapi|pydantic|psycopg)$", imported, re.M)
