"""The listening socket. It is taken first, so that a port in use fails before anything slow."""

import errno
import os
import socket

from waypost.domain.errors import StartupError


def bind(host: str, port: int) -> socket.socket:
    """Not listening yet: until the server is ready, connections are refused and not left hanging."""
    try:
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":  # on Windows it would allow two servers on one port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartupError(
                f"Port {port} is taken. Stop what uses it, or choose another with --port."
            ) from error
        raise StartupError(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
    return listener
