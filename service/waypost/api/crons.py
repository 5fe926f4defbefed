"""Routes for crons."""

from waypost.api.routing import router

routes = router("Crons")
