"""Claims and executes runs, and does the background duties."""
