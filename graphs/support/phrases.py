"""What the customer is asked, and the plain facts from which a reply is worded."""

from common.language import Phrase

ASK_INTENT = Phrase(
    "Do you need help with a return or refund, or with a delivery?", "请问您是想退货退款，还是查询物流？"
)
ASK_ORDER_TO_REFUND = Phrase(
    "Which order do you want refunded? Its number looks like A-1001.", "请提供要退款的订单号（如 A-1001）。"
)
ASK_ORDER_TO_TRACK = Phrase(
    "Which order should I track? Its number looks like A-1001.", "请提供要查询物流的订单号（如 A-1001）。"
)
ASK_REASON = Phrase("Why do you want to return order {order}?", "请问订单 {order} 的退货原因是什么？")

FACTS = {
    "not_understood": Phrase(
        "Sorry, I did not understand. I can help with refunds and deliveries.",
        "抱歉，我没有理解您的意思。我可以处理退款和物流问题。",
    ),
    "no_such_order": Phrase("I could not find that order on your account.", "在您的账户下没有找到该订单。"),
    "unavailable": Phrase(
        "One of our systems is not responding, so I could not finish this. Please try again shortly.",
        "系统暂时没有响应，未能完成处理，请稍后再试。",
    ),
    "not_delivered": Phrase(
        "Order {order} has not arrived yet, so it cannot be returned yet.",
        "订单 {order} 尚未送达，暂时不能退货。",
    ),
    "too_late": Phrase("Order {order} is past the return window.", "订单 {order} 已超过退货期限。"),
    "already_refunded": Phrase("Order {order} has already been refunded.", "订单 {order} 此前已退款。"),
    "no_reason": Phrase("I need a reason to refund order {order}.", "订单 {order} 需要退货原因才能退款。"),
    "withdrawn": Phrase("Order {order} will not be refunded.", "订单 {order} 不会退款。"),
    "declined": Phrase("The refund for order {order} was not approved.", "订单 {order} 的退款申请未获批准。"),
    "refunded": Phrase(
        "We have refunded ${amount:.2f} for order {order}.", "订单 {order} 已退款 ${amount:.2f}。"
    ),
    "delivered": Phrase(
        "Order {order} was delivered {days_since_delivery} day(s) ago.",
        "订单 {order} 已于 {days_since_delivery} 天前送达。",
    ),
    "not_shipped": Phrase("Order {order} has not been shipped yet.", "订单 {order} 尚未发货。"),
    "in_transit": Phrase(
        "Order {order} is with {carrier} in {location} and is due in {days_to_go} day(s).",
        "订单 {order} 由 {carrier} 承运，目前在 {location}，预计 {days_to_go} 天后送达。",
    ),
}
