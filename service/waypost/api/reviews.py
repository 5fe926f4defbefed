"""Routes for reviews."""

from waypost.api.routing import router

routes = router("Reviews")
