"""Research a topic in parallel, and write a report that cites its sources and states its gaps."""
