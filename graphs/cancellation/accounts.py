"""The systems that a cancellation touches, as records in the store. Replace these with your own."""

from common.records import Record, Table


def _customer(name: str, email: str, plan: str, months_left: int, **more: object) -> Record:
    return {
        "name": name,
        "email": email,
        "plan": plan,
        "months_left": months_left,
        "status": "active",
        **more,
    }


CUSTOMERS = Table(
    ("cancellation", "customers"),
    samples={
        "C-1001": _customer("Ada", "ada@example.com", "fibre", 6),
        "C-1002": _customer("Grace", "grace@example.com", "monthly", 0),
        "C-1003": _customer("Alan", "alan@example.com", "monthly", 0, billing_hold=True),
        "C-1004": _customer("李明", "liming@example.com", "mobile", 10),
        "C-1005": _customer("Edsger", "edsger@example.com", "fibre", 12),
    },
)
PLANS = Table(
    ("cancellation", "plans"),
    samples={
        "fibre": {"name": "Fibre 500", "fee_per_month_left": 20},
        "mobile": {"name": "Mobile Plus", "fee_per_month_left": 8},
        "monthly": {"name": "Monthly Flex", "fee_per_month_left": 0},
    },
)
TICKETS = Table(("cancellation", "tickets"))
CRM = Table(("cancellation", "crm"))
OUTBOX = Table(("cancellation", "outbox"))


class BillingError(Exception):
    """Billing would not end the subscription."""


async def end_subscription(customer_id: str, fee: float) -> None:
    customer = await CUSTOMERS.get(customer_id)
    if customer is None:
        raise BillingError("the account no longer exists")
    if customer.get("billing_hold"):
        raise BillingError("the account has a billing hold")
    # The fee is set, not added, so a repeat cannot charge twice.
    await CUSTOMERS.put(customer_id, {**customer, "status": "cancelled", "fee_charged": fee})
