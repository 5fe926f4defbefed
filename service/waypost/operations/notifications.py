"""Delivers the outbox: at least once, from any replica, in no fixed order."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import httpx
import structlog

from waypost.db import outbox
from waypost.db.outbox import OPERATOR, Message
from waypost.domain.audit import AuditEntry
from waypost.domain.encoding import encode, verbatim
from waypost.domain.errors import Invalid, NotFound
from waypost.domain.reviews import review_view
from waypost.domain.runs import Run
from waypost.domain.views import run_view
from waypost.domain.webhooks import MAX_TRIES, pause_after
from waypost.operations.service import Service
from waypost.operations.webhook_sender import TIMEOUT_SECONDS, Sender, allowed_addresses, url_policy
from waypost.worker.duties import Loop, attempt, every

_POLL_SECONDS = 0.5
_AT_ONCE = 64
_AT_ONCE_PER_DESTINATION = 8  # so that a receiver that hangs holds up no other
_LOOK_UP_SECONDS = 2
# Replicas may differ for a while, so one without a URL waits this long before it stops the review events.
_UNWANTED_SECONDS = 24 * 3600

logger = structlog.get_logger()


async def prepare(service: Service) -> None:
    """Before any run starts: stops at settings that cannot work, and has review events recorded if wanted."""
    if Sender(service).withholds_headers and not service.config.http.disable_webhooks:
        logger.warning(
            "A run's webhook gets no secret `webhooks.headers` without `webhooks.url.allowed_domains`"
        )
    await _say_if_reviews_are_wanted(service)


def duties(service: Service) -> list[Loop]:
    return [
        every(_UNWANTED_SECONDS / 24, partial(_say_if_reviews_are_wanted, service)),
        _Courier(service).run(),
    ]


async def _say_if_reviews_are_wanted(service: Service) -> None:
    if service.settings.webhook_url:
        await outbox.want_review_events(service.db)
    else:
        await outbox.drop_review_events_if_unwanted(service.db, _UNWANTED_SECONDS)


async def check_webhook_url(service: Service, url: str) -> None:
    """Refuses a URL that a caller may not have notifications sent to."""
    _check_enabled(service)
    policy = url_policy(service)
    parsed = policy.check_url(url)
    with suppress(OSError):  # the name may be known by the time of delivery, which checks it again
        await asyncio.wait_for(allowed_addresses(policy, parsed), _LOOK_UP_SECONDS)


def _check_enabled(service: Service) -> None:
    if service.config.http.disable_webhooks:
        raise Invalid("webhook: this service calls no webhooks, as `http.disable_webhooks` is set.")


class _Courier:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._sender = Sender(service)
        self._under_way: dict[asyncio.Task[object], str] = {}  # with its destination

    async def run(self) -> None:
        try:
            while True:
                await attempt(self._start_due)
                if self._under_way:
                    done, _ = await asyncio.wait(
                        self._under_way, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
                    )
                    for task in done:
                        del self._under_way[task]
                else:
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            for task in self._under_way:
                task.cancel()

    async def _start_due(self) -> None:
        busy = Counter(self._under_way.values())
        room = {destination: _AT_ONCE_PER_DESTINATION - count for destination, count in busy.items()}
        if self._sender.operator_url is None:
            room[OPERATOR] = 0
        for message in await outbox.claim_due_messages(
            self._service.db, room, _AT_ONCE_PER_DESTINATION, _AT_ONCE - busy.total(), 2 * TIMEOUT_SECONDS
        ):
            task = asyncio.create_task(attempt(partial(self._deliver, message)))
            self._under_way[task] = message.destination

    async def _deliver(self, message: Message) -> None:
        if message.tries > MAX_TRIES:
            await self._failed(message, "the last try did not end")
            return
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                response = await self._send(message)
        except Invalid as error:
            await self._failed(message, error.message, final=True)
        except (httpx.HTTPError, OSError) as error:
            await self._failed(message, f"{type(error).__name__}: {error}".removesuffix(": "))
        else:
            if response.is_success:
                await outbox.delete_message(self._service.db, message)
                return
            retry_after = response.headers.get("retry-after", "")
            await self._failed(
                message,
                f"status {response.status_code}",
                final=response.status_code == httpx.codes.GONE,
                asked_for=float(retry_after) if retry_after.isdecimal() else 0,
            )

    async def _send(self, message: Message) -> httpx.Response:
        if message.entry:
            return await self._sender.to_operator(message.message_id, encode(_review_event(message.entry)))
        run = message.run
        assert run is not None and run.webhook is not None
        _check_enabled(self._service)
        body = encode(_run_event(run, await self._output(run)))
        return await self._sender.to_caller(run.webhook, message.message_id, body)

    async def _failed(
        self, message: Message, cause: str, *, final: bool = False, asked_for: float = 0
    ) -> None:
        db, run = self._service.db, message.run
        # Only the host, as the rest of a URL often holds a token.
        log = logger.bind(
            webhook_id=message.message_id,
            to=message.destination or "WAYPOST_WEBHOOK_URL",
            about=run.run_id if run else message.entry and message.entry.review_id,
            tries=message.tries,
            cause=cause,
        )
        if final or message.tries >= MAX_TRIES:
            log.error("A notification is given up")
            await outbox.delete_message(db, message)
            return
        log.warning("A notification will be tried again")
        if run and run.output_id is not None and (output := await self._output(run)):
            await outbox.keep_output_unless_erased(db, message, output)
        pause = pause_after(message.tries, self._service.settings.webhook_retry_seconds, asked_for)
        await outbox.postpone_if_still_claimed(db, message, pause * random.uniform(1, 1.1))

    async def _output(self, run: Run) -> bytes | None:
        with suppress(NotFound):  # deleted with its thread
            return await self._service.large_values.read(run.thread_id, run.output, run.output_id)
        return None


def _review_event(entry: AuditEntry) -> dict[str, Any]:
    return {
        "type": f"review.{entry.action}",
        "timestamp": entry.at,
        "audit_id": entry.audit_id,
        "actor": entry.actor,
        "data": review_view(entry.review_then()),
    }


def _run_event(run: Run, output: bytes | None) -> dict[str, Any]:
    return {
        "type": "run.ended",
        **run_view(run),
        "values": verbatim(output),
        "interrupts": verbatim(run.interrupts or "[]"),
        "run_started_at": run.started_at,
        "run_ended_at": run.ended_at,
        "webhook_sent_at": datetime.now(UTC),
    }
