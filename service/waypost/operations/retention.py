"""Deletes or prunes threads, on request or by their TTL."""

from waypost.operations.service import Service
from waypost.worker.duties import Loop


def duties(service: Service) -> list[Loop]:
    return []
