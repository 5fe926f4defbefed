"""The examples with their tools swapped, as a user would swap them, for ones that sometimes hang."""

import asyncio

from common import search
from common.records import Table
from report.graph import graph as report
from support import shop
from support.graph import graph as support

__all__ = ["report", "support"]

CARRIER = Table(("test", "carrier"))
search_folder = search.search
put_at_once = Table.put


async def track_parcel(order_id):
    """Hang for the first `hangs` calls about an order, and count them all."""
    record = await CARRIER.get(order_id) or {"hangs": 0, "calls": 0}
    await CARRIER.put(order_id, record | {"calls": record["calls"] + 1})
    if record["calls"] < record["hangs"]:
        await asyncio.Event().wait()
    return {"carrier": "Pony Express", "location": "Reno", "days_to_go": 4}


async def search_all_but_risks(query, limit=4):
    if "Risks" in query or "drawback" in query:
        await asyncio.Event().wait()
    return await search_folder(query, limit)


async def put_slowly_for_the_shop(table, key, record):
    """Widens the gap between a read and its write, so that simultaneous runs meet in it."""
    if table.namespace[0] == "support":
        await asyncio.sleep(0.2)
    await put_at_once(table, key, record)


Table.put = put_slowly_for_the_shop
shop.track_parcel = track_parcel
search.search = search_all_but_risks
