"""Loads graphs, calls LangGraph and turns its output into protocol shapes."""
