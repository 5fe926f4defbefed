"""The route that Prometheus reads."""

from waypost.api.routing import router

routes = router("Service")
