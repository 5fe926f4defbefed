"""The parts that executing a run takes."""

from dataclasses import dataclass

from waypost.checkpoints.large_values import LargeValues
from waypost.checkpoints.saver import Saver
from waypost.db.pool import Database
from waypost.db.writer import Writer
from waypost.domain.settings import Settings
from waypost.events.hub import Hub
from waypost.runtime.graphs import Graphs


@dataclass(frozen=True, slots=True)
class Engine:
    settings: Settings
    db: Database
    writer: Writer
    large_values: LargeValues
    saver: Saver
    graphs: Graphs
    hub: Hub
