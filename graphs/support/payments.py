"""A stand-in for the payment provider. Replace it with a call to yours, and pass the key on."""

import asyncio
from weakref import WeakValueDictionary

from common.records import Record, Table

PAYMENTS = Table(("support", "payments"))

# The store has no "put if absent", so this holds within one process. A real provider's key holds across all.
_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def refund(details: Record, *, idempotency_key: str) -> Record:
    """Pay at the first call with a key. Every call with that key returns the details of the first."""
    async with _locks.setdefault(idempotency_key, asyncio.Lock()):
        if first := await PAYMENTS.get(idempotency_key):
            return first
        await PAYMENTS.put(idempotency_key, details)
        return details
