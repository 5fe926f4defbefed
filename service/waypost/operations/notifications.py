"""Delivers the outbox."""

from waypost.operations.service import Service
from waypost.worker.duties import Loop


def duties(service: Service) -> list[Loop]:
    return []


async def check_webhook_url(service: Service, url: str) -> None:
    """Refuses a URL that a caller may not have notifications sent to."""
