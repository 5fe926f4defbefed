"""Routes that start or cancel many runs."""

from waypost.api.routing import router

routes = router("Runs")
