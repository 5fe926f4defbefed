"""The shop's systems, as records in the store. These functions are the subgraphs' tools: replace them."""

from common.records import Record, Table, current_thread, current_user
from support import payments

# The owner of the sample orders, so that anyone can try them. Real orders name their customer's user id.
ANYONE = "*"


def _order(keywords: list[str], amount: float, days_since_delivery: int | None) -> Record:
    return {
        "owner": ANYONE,
        "keywords": keywords,
        "amount": amount,
        "days_since_delivery": days_since_delivery,
    }


ORDERS = Table(
    ("support", "orders"),
    samples={
        "A-1001": _order(["shoe", "鞋"], 89, None),
        "A-1002": _order(["kettle", "水壶"], 40, 3),
        "A-1003": _order(["headphone", "耳机"], 250, 5),
        "A-1004": _order(["jacket", "外套"], 120, 45),
        "A-1005": _order(["monitor", "显示器"], 480, 2),
    },
)
PARCELS = Table(
    ("support", "parcels"), samples={"A-1001": {"carrier": "DHL", "location": "Leipzig", "days_to_go": 2}}
)
REFUNDS = Table(("support", "refunds"))


async def get_order(order_id: str) -> Record | None:
    """Another customer's order looks the same as one that does not exist."""
    order = await ORDERS.get(order_id)
    if order is None or order.get("owner") not in (ANYONE, current_user()):
        return None
    return {**order, "id": order_id}


async def orders_described_by(text: str) -> list[str]:
    orders = {**ORDERS.samples, **await ORDERS.find(owner=current_user())}
    return [
        key
        for key, order in orders.items()
        if any(word in text.lower() for word in order.get("keywords", []))
    ]


async def track_parcel(order_id: str) -> Record | None:
    return await PARCELS.get(order_id)


async def is_refunded(order_id: str) -> bool:
    return await REFUNDS.get(order_id) is not None


async def pay_refund(order: Record, reason: str) -> bool:
    """False if another thread's request was paid first, as can happen while this one waits for staff."""
    paid = await REFUNDS.get(order["id"])  # a provider forgets its keys in time
    if paid is None:
        # Two threads can both get here, so the provider decides. The key is the order's, not the thread's or
        # the task's, so that neither a retry nor a second thread pays twice.
        details = {"amount": order["amount"], "reason": reason, "thread_id": current_thread()}
        paid = await payments.refund(details, idempotency_key=f"refund-{order['id']}")
        await REFUNDS.put(order["id"], paid)
    return bool(paid["thread_id"] == current_thread())
