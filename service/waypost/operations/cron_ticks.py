"""Starts the runs of crons that are due."""

from waypost.operations.service import Service
from waypost.worker.duties import Loop


def duties(service: Service) -> list[Loop]:
    return []
