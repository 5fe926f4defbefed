"""The store, as clients see it."""

from waypost.operations.service import Service
from waypost.worker.duties import Loop


def duties(service: Service) -> list[Loop]:
    return []
