"""Expires reviews and claims."""

from waypost.operations.service import Service
from waypost.worker.duties import Loop


def duties(service: Service) -> list[Loop]:
    return []
