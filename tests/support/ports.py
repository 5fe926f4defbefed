"""Loopback ports for the servers that tests start."""

import random
import socket

# Below the range that the OS hands to outgoing connections, so that none takes a restarting server's port.
_PORTS = range(15000, 32000)
_random = random.SystemRandom()  # tests may seed the shared generator alike in every worker
_handed_out = set()


def free_port():
    for port in _random.sample(_PORTS, 100):
        if port not in _handed_out and _is_free(port):
            _handed_out.add(port)
            return port
    raise RuntimeError("found no free port")


def _is_free(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
