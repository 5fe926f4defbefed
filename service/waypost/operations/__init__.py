"""Use cases: authorize, own the transaction, wake the worker."""
