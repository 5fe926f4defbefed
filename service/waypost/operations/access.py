"""Who is calling, and which rows they may touch."""

import time
from typing import Any, Literal

from waypost.db import keys
from waypost.db.pool import Database
from waypost.domain.access import EVERYTHING, KEY_CACHE_SECONDS, LOCAL_ADMIN, Caller, Scope
from waypost.domain.errors import Unauthenticated
from waypost.domain.settings import Settings
from waypost.runtime.project import Project

Resource = Literal["threads", "assistants", "crons", "store"]


class Access:
    def __init__(self, db: Database, project: Project, settings: Settings) -> None:
        self._db = db
        self._required = False
        self._callers: dict[str, Caller] = {}
        self._fresh_until = 0.0

    async def credentials_required(self) -> bool:
        if (now := time.monotonic()) > self._fresh_until:
            self._required = self._required or await keys.any_key_was_created(self._db)
            self._callers, self._fresh_until = {}, now + KEY_CACHE_SECONDS
        return self._required

    async def authenticate(self, key: str | None) -> Caller:
        if not await self.credentials_required():
            return LOCAL_ADMIN
        if not key:
            raise Unauthenticated("Send an API key, as `x-api-key` or as a bearer token.")
        callers = self._callers
        if key not in callers:
            if (caller := await keys.caller_for_key(self._db, key)) is None:
                raise Unauthenticated("The API key is unknown or revoked.")
            callers[key] = caller
        return callers[key]

    async def scope(self, caller: Caller, resource: Resource, action: str, value: dict[str, Any]) -> Scope:
        """`action` and `value` are as a project's `Auth` handlers know them. Those may change `value`."""
        if caller.is_admin:
            return EVERYTHING
        reviews = (
            caller.role == "reviewer" and resource == "threads" and action in ("read", "search", "create_run")
        )
        return Scope(owner=caller.identity, reviewer=caller if reviews else None)
