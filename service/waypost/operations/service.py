"""What every operation works with."""

from dataclasses import dataclass, field

from waypost.checkpoints.store import Store
from waypost.domain.assistants import Assistant
from waypost.domain.project import ProjectConfig
from waypost.events.review_feed import ReviewFeed
from waypost.events.thread_watch import ThreadWatch
from waypost.operations.access import Access
from waypost.worker.engine import Engine
from waypost.worker.worker import Worker


@dataclass(frozen=True, slots=True)
class Service(Engine):
    config: ProjectConfig
    store: Store
    worker: Worker
    access: Access
    thread_watch: ThreadWatch
    review_feed: ReviewFeed
    default_assistants: dict[str | None, Assistant] = field(default_factory=dict)  # as last read, by id
