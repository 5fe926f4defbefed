"""Routes for the store."""

from waypost.api.routing import router

routes = router("Store")
