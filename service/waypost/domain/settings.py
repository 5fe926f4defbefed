"""Settings, read from `WAYPOST_*` variables and `.env`."""

import os
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from waypost.domain.errors import StartupError
from waypost.domain.spelling import meant_by

MIB = 1024 * 1024


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WAYPOST_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        allow_inf_nan=False,
        extra="ignore",
        frozen=True,
    )

    config: Path | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8123, ge=1, le=65535)
    database_url: str | None = Field(default=None, repr=False)
    data_dir: Path | None = None
    role: Literal["all", "api", "worker"] = "all"
    workers: int = Field(default=1, ge=1, le=256)
    reload: bool = False

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"
    blocked_loop_seconds: float = Field(default=1, ge=0.1)

    pool_size: int = Field(default=10, ge=2)
    lease_seconds: float = Field(default=8, ge=1)
    drain_seconds: float = Field(default=25, ge=0)
    heartbeat_seconds: PositiveFloat = 5
    run_timeout_seconds: PositiveFloat | None = None
    event_retention_seconds: PositiveFloat = 3600

    claim_seconds: PositiveFloat = 900  # how long a claim on a review lasts
    session_seconds: PositiveFloat = 12 * 3600  # how long a browser stays signed in
    webhook_url: str | None = None  # where review events go
    webhook_secret: str | None = Field(default=None, repr=False)
    webhook_allow_private: bool = False  # whether a caller's URL may lead to a private address
    webhook_retry_seconds: PositiveFloat = 5  # the first pause; each further one is longer

    max_body_bytes: PositiveInt = 32 * MIB
    max_header_bytes: int = Field(default=MIB // 4, ge=8192)
    max_body_values: PositiveInt = 1_000_000
    max_nesting: int = Field(default=100, ge=8, le=200)
    max_page_size: PositiveInt = 1000
    max_concurrent_runs: PositiveInt = 2500
    max_sync_threads: PositiveInt = 256
    max_queued_runs: PositiveInt = 100_000
    max_queued_runs_per_thread: PositiveInt = 100
    max_stored_event_bytes: PositiveInt = 64 * MIB

    @field_validator("*", mode="before")
    @classmethod
    def _without_stray_spaces(cls, value: Any) -> Any:
        return value.strip() if isinstance(value, str) else value

    @field_validator("role", "log_level", "log_format", mode="before")
    @classmethod
    def _in_any_case(cls, value: str) -> str:
        return value.lower()


def load_settings(**options: Any) -> Settings:
    """The settings, with the command line's options on top. One that is None was not given."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        problems = (f"WAYPOST_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
        raise StartupError("; ".join(problems)) from error
    except UnicodeDecodeError as error:
        raise StartupError("The file .env is not UTF-8. Save it as UTF-8.") from error


def misspelt_settings() -> list[str]:
    """A sentence for each. Other unknown `WAYPOST_*` variables pass, as Kubernetes sets some of its own."""
    given = {name.upper() for name in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig"))}
    names = {name.removeprefix("WAYPOST_").lower() for name in given if name.startswith("WAYPOST_")}
    return [
        f"WAYPOST_{name.upper()} is unknown and has no effect. Did you mean WAYPOST_{meant.upper()}?"
        for name in sorted(names - Settings.model_fields.keys())
        if (meant := meant_by(name, Settings.model_fields))
    ]
