"""Routes for the audit log."""

from waypost.api.routing import router

routes = router("Audit")
