"""A conversation that stays within a window and remembers its user across threads."""
