"""What a webhook says."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_128_hexdigest

from monitor.messages import Alert, Erasure, Reason
from monitor.service.store.cases import case_id
from monitor.service.store.deliveries import Delivery

# A chat room has many readers and keeps everything, so these name no user, concern or risk.
HEADLINES: dict[Reason, str] = {
    "acute": "Urgent: an acute alert needs a reviewer now.",
    "threshold": "A new alert needs a reviewer: a risk has passed the threshold.",
    "worsened": "A new alert needs a reviewer: a case has worsened.",
}


class Message(NamedTuple):
    id: str
    """The same at every try."""
    body: str


def message_for(delivery: Delivery, for_chat: bool, desk_url: str | None) -> Message | None:
    """None for a notice of erasure to a chat room, which was told of no one."""
    if delivery.user_key is None:
        notice = Erasure.model_validate_json(delivery.payload).model_dump(mode="json")
        name = f"erasure_{xxh3_128_hexdigest(delivery.payload)}"
        return None if for_chat else _event(name, "user.erased", delivery, notice)
    alert = Alert.model_validate_json(delivery.payload)
    name, case = f"alert_{alert.id}", case_id(delivery.user_key, alert.episode)
    link = desk_url and f"{desk_url.rstrip('/')}/cases/{case}"
    if for_chat:
        text = " ".join(filter(None, [HEADLINES[alert.reason], link]))
        return Message(name, orjson.dumps({"text": text, "unfurl_links": False}).decode())
    data = alert.model_dump(mode="json") | {"case": case, "case_url": link}
    return _event(name, "alert.raised", delivery, data)


def _event(name: str, kind: str, delivery: Delivery, data: dict[str, Any]) -> Message:
    event = {"type": kind, "timestamp": datetime.fromtimestamp(delivery.queued_at, UTC), "data": data}
    return Message(name, orjson.dumps(event, option=orjson.OPT_UTC_Z).decode())
