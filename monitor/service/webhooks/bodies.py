"""What a webhook says."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_128_hexdigest

from monitor.messages import Alert, Erasure
from monitor.service.store.cases import case_id
from monitor.service.store.deliveries import Delivery


class Message(NamedTuple):
    id: str
    """The same at every try."""
    body: str


def event_for(delivery: Delivery, desk_url: str | None) -> Message:
    if delivery.user_key is None:
        notice = Erasure.model_validate_json(delivery.payload).model_dump(mode="json")
        name = f"erasure_{xxh3_128_hexdigest(delivery.payload)}"
        return _event(name, "user.erased", delivery, notice)
    alert = Alert.model_validate_json(delivery.payload)
    name, case = f"alert_{alert.id}", case_id(delivery.user_key, alert.episode)
    data = alert.model_dump(mode="json") | {"case": case, "case_url": case_url(desk_url, case)}
    return _event(name, "alert.raised", delivery, data)


def case_url(desk_url: str | None, case: str) -> str | None:
    return desk_url and f"{desk_url.rstrip('/')}/cases/{case}"


def _event(name: str, kind: str, delivery: Delivery, data: dict[str, Any]) -> Message:
    event = {"type": kind, "timestamp": datetime.fromtimestamp(delivery.queued_at, UTC), "data": data}
    return Message(name, orjson.dumps(event, option=orjson.OPT_UTC_Z).decode())
