"""Who is calling, and which rows they may touch."""

from functools import partial
from typing import Any, Literal

from waypost.db import keys, sessions
from waypost.db.pool import Database
from waypost.domain.access import EVERYTHING, KEY_CACHE_SECONDS, Caller, Scope, reviewing_scope
from waypost.domain.errors import StartupError, Unauthenticated
from waypost.domain.settings import Settings
from waypost.runtime.auth import ProjectAuth
from waypost.runtime.memo import Memo
from waypost.runtime.project import Project

Resource = Literal["threads", "assistants", "crons", "store"]

_REMEMBERED_KEYS = 10_000


class Access:
    def __init__(self, db: Database, project: Project, settings: Settings) -> None:
        config = project.config
        try:
            self.project_auth = ProjectAuth(project, config.auth) if config.auth else None
        except StartupError as error:
            raise StartupError(f"`auth.path`: {error.message}") from error
        self._db = db
        self._session_seconds = settings.session_seconds
        self._rule_permissions = {rule.permission for rule in config.reviews if rule.permission}
        self._required = self.project_auth is not None
        self._any_key: Memo[bool] = Memo(KEY_CACHE_SECONDS, 1)
        self._holders: Memo[Caller | None] = Memo(KEY_CACHE_SECONDS, _REMEMBERED_KEYS)

    async def credentials_required(self) -> bool:
        if not self._required and await self._any_key.get(None, partial(keys.any_key_was_created, self._db)):
            self._required = True
        return self._required

    async def key_holder(self, key: str) -> Caller:
        if caller := await self._holders.get(key, partial(keys.caller_for_key, self._db, key)):
            return caller
        raise Unauthenticated("The API key is unknown or revoked.")

    async def open_session(self, credential: str) -> str:
        return await sessions.create_session(self._db, credential, self._session_seconds)

    async def find_session(self, token: str) -> Caller | str | None:
        """Never remembered, so that signing out counts at once."""
        return await sessions.find_session(self._db, token)

    async def close_session(self, token: str) -> None:
        await sessions.delete_session(self._db, token)

    async def scope(self, caller: Caller, resource: Resource, action: str, value: dict[str, Any]) -> Scope:
        """`action` and `value` are as a project's `Auth` handlers know them. Those may change `value`."""
        if caller.is_admin:
            return EVERYTHING
        for_reviews = resource == "threads" and action in ("read", "search", "create_run")
        if caller.role != "user" or self.project_auth is None:
            return Scope(
                owner=caller.identity, reviewer=caller if for_reviews and caller.role == "reviewer" else None
            )
        has_input = value.get("kwargs", {}).get("input") is not None
        metadata_filter = await self.project_auth.authorize(caller, resource, action, value)
        if metadata_filter and for_reviews and not has_input:
            return reviewing_scope(caller, metadata_filter, self._rule_permissions)
        return Scope(metadata=metadata_filter)
