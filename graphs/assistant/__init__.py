"""A tool-calling agent that asks before it sends an email."""
