"""Routes that sign a browser in and out."""

from waypost.api.routing import router

routes = router("Session")
