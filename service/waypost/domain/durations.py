"""The bound on a delay, a deadline or a TTL, which keeps its end within what a timestamp holds."""

TEN_YEARS_IN_SECONDS = 10 * 365 * 86400
