"""The route that follows all of a thread's runs."""

from waypost.api.routing import router

routes = router("Threads")
