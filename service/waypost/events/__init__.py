"""A run's event log: live fan-out and replay."""
