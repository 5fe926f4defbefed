"""The `waypost` command. Commands import the service lazily, so that `--help` is quick."""
