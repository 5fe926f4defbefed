"""Routes that copy and prune threads."""

from waypost.api.routing import router

routes = router("Threads")
