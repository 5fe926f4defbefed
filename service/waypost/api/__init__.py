"""HTTP: parse, call one operation, encode. The only place that knows status codes."""
