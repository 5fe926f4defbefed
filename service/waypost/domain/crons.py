"""A cron starts the same run on a schedule."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import orjson
from cronsim import CronSim, CronSimError
from pydantic import BaseModel

from waypost.domain.errors import Invalid
from waypost.domain.run_request import RunRequest

CronSort = Literal[
    "cron_id", "assistant_id", "thread_id", "created_at", "updated_at", "next_run_date", "end_time"
]

_zone_names = cache(available_timezones)


class Cron(BaseModel):
    cron_id: str
    assistant_id: str
    thread_id: str | None
    owner: str
    runs_as: dict[str, Any] | None
    schedule: str
    timezone: str | None = None
    end_time: datetime | None = None
    enabled: bool = True
    payload: str  # the fields of a run, as JSON
    metadata: dict[str, Any]
    next_run_date: datetime | None = None
    next_run_id: str | None = None
    last_error: str | None = None
    created_at: datetime
    updated_at: datetime

    def tick_after(self, moment: datetime) -> datetime | None:
        """None if the schedule has no more, or none before `end_time`."""
        if self.timezone is not None and self.timezone not in _zone_names():
            raise Invalid(f"timezone: `{self.timezone}` is not an IANA name, such as Europe/Paris.")
        try:
            ticks = CronSim(self.schedule, moment.astimezone(ZoneInfo(self.timezone or "UTC")))
        except (CronSimError, ValueError) as error:
            raise Invalid(f"schedule: {error}. Expected minute, hour, day, month and weekday.") from None
        # In the hour that the end of summer time repeats, the first candidate can lie in the past.
        tick = next((each.astimezone(UTC) for each in ticks if each.timestamp() > moment.timestamp()), None)
        return None if tick and self.end_time and tick > self.end_time else tick

    def run_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = orjson.loads(self.payload)
        return fields

    def run_request(self) -> RunRequest:
        fields = self.run_fields()
        return RunRequest.model_validate(
            {
                **fields,
                "assistant_id": self.assistant_id,
                "metadata": {**self.metadata, "cron_id": self.cron_id},
                "context": {**fields.get("context", {}), "cron_id": self.cron_id},
                "on_completion": fields.get("on_run_completed"),
            }
        )

    def view(self) -> dict[str, Any]:
        fields = self.run_fields()
        return {
            **self.model_dump(exclude={"owner", "runs_as", "next_run_id"}),
            "user_id": self.owner,
            "payload": {**fields, "assistant_id": self.assistant_id, "metadata": self.metadata},
            "on_run_completed": None if self.thread_id else fields.get("on_run_completed", "delete"),
            "now": datetime.now(UTC),
        }


@dataclass(slots=True)
class CronChanges:
    """What a request sets. What it leaves out stays as it is."""

    timing: dict[str, Any]  # of `schedule`, `timezone`, `end_time` and `enabled`
    run_fields: dict[str, Any]
    metadata: dict[str, Any]


@dataclass(slots=True)
class CronFilter:
    assistant_id: str | None = None
    thread_id: str | None = None
    enabled: bool | None = None
    metadata: dict[str, Any] | None = None
