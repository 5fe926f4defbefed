"""A private PostgreSQL in a folder, for when no database URL is given."""

from waypost.db.embedded.folder import default_data_dir
from waypost.db.embedded.sharing import embedded_postgres
from waypost.db.embedded.watchdog import kept_running

__all__ = ["default_data_dir", "embedded_postgres", "kept_running"]
