"""Waypost runs LangGraph graphs behind REST and SSE, durably, on Postgres."""
