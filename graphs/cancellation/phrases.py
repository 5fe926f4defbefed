"""What the customer reads. Fees and confirmations are contractual, so no model words them."""

from common.language import Phrase

ASK_IDENTITY = Phrase(
    "To cancel, please give your customer number (like C-1001) and the email address on the account.",
    "退订前请提供您的客户编号（如 C-1001）和账户邮箱。",
)
CONFIRM_FEE = Phrase(
    "Cancelling {plan} now costs a ${fee:.2f} contract fee. Do you want to go ahead?",
    "现在退订 {plan} 需支付违约金 ${fee:.2f}。确认退订吗？",
)
KEPT = Phrase("Nothing has changed: you keep {plan}.", "好的，您的 {plan} 套餐保持不变。")
ALREADY_CANCELLED = Phrase("{plan} is already cancelled.", "您的 {plan} 套餐此前已退订。")
TICKET_OPENED = Phrase(
    "We could not cancel {plan} automatically. Our team will follow up under ticket {ticket}.",
    "{plan} 套餐暂时无法自动退订。我们已创建工单 {ticket}，客服会尽快联系您。",
)
CANCELLED = Phrase(
    "{plan} is cancelled. The contract fee is ${fee:.2f}.", "您的 {plan} 套餐已退订，违约金为 ${fee:.2f}。"
)
SURVEY = Phrase(
    "How satisfied were you with this cancellation, from 1 to 5?", "请为本次退订服务打分（1 到 5 分）。"
)
