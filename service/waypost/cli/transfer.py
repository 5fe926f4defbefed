"""`waypost adopt` and `waypost export`."""


def adopt() -> None:
    """Turn checkpoints that the stock Postgres saver wrote into threads."""


def export() -> None:
    """Write threads so that the stock Postgres saver reads them."""
