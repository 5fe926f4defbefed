"""Types, statuses, settings and errors."""
