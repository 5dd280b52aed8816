"""Empties each lane of each receiver's outbox on a thread of its own, so that none waits for another."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager, suppress
from functools import partial

from pydantic import ValidationError

from monitor.errors import MonitorError
from monitor.service.metrics import Metrics
from monitor.service.settings import Settings
from monitor.service.store import deliveries
from monitor.service.store.deliveries import Delivery, Lane
from monitor.service.store.leases import Lease
from monitor.service.store.store import Store
from monitor.service.threads import in_thread
from monitor.service.webhooks.bodies import Message, event_for
from monitor.service.webhooks.chat import Pace, notice_of
from monitor.service.webhooks.receiver import REQUEST_SECONDS, REQUEST_THREAD, Failure, Receiver

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60
LONGEST_PAUSE_FOR_NEW = 2
"""A message that was never tried waits no longer after a failure, which may have been another's fault."""
RECORD_SECONDS = 1
"""What was sent is recorded this often, and not each by itself. After a crash, the rest is sent again."""
REMINDER_SECONDS = 300
# How long sending goes on after the input has ended: at most, to a receiver that fails, and after a signal.
DRAIN_SECONDS, FAILING_SECONDS, STOP_SECONDS = 60, 4, 3


class Sender:
    def __init__(self, lane: Lane, settings: Settings, store: Store, metrics: Metrics) -> None:
        name = self._name = lane.receiver
        self._lane, self._store = lane, store
        self._chat_pace = Pace(lane.acute) if name in settings.slack_webhooks else None
        self._desk_url = str(settings.desk_url) if settings.desk_url else None
        self._receiver = Receiver(settings.receivers[name], settings.webhook_secrets.get(name))
        # It must outlast a request, or a second worker would send the same.
        role = f"webhook:{name}:acute" if lane.acute else f"webhook:{name}"
        self._lease = Lease(store, role, REQUEST_SECONDS + settings.session_timeout)
        self._delivered, self._failed = (
            metrics.webhook_tries.labels(name, outcome) for outcome in ("delivered", "failed")
        )
        self._sent: list[int] = []
        self._pause = self._new_at = self._retry_at = self._remind_at = self._failing_since = 0.0

    def run(self, ending: threading.Event, ended: threading.Event) -> None:
        """Once `ending` is set, until there is nothing to send or the receiver keeps failing."""
        with closing(self._receiver):
            while not ended.is_set():
                is_last, has_more = ending.is_set(), True
                try:
                    has_more = self._lease.held() and self._send_some(ended, is_last)
                except MonitorError as error:
                    self._complain(str(error))
                    ended.wait(1)
                if is_last and (not has_more or self._keeps_failing()):
                    break
                if not has_more:
                    (ended if is_last else ending).wait(POLL_SECONDS)
        with suppress(MonitorError):
            self._lease.release()

    def _keeps_failing(self) -> bool:
        return bool(self._failing_since) and time.monotonic() > self._failing_since + FAILING_SECONDS

    def _send_some(self, ended: threading.Event, is_last: bool) -> bool:
        """Returns whether more may be waiting."""
        self._record_sent()
        record_at, last = time.monotonic() + RECORD_SECONDS, None
        # Each is read just before it is sent, so that an erasure or a deletion still reaches it.
        while delivery := deliveries.first(self._store, self._lane, after=last):
            if time.monotonic() >= record_at or ended.is_set():
                break
            paced_to = self._chat_pace.next_at if self._chat_pace and not is_last else 0
            if time.monotonic() < max(self._retry_at if delivery.failures else self._new_at, paced_to):
                ended.wait(POLL_SECONDS)
                break
            numbers, message = self._message_for(delivery)
            if message and (failure := self._send(message, ended)):
                self._back_off(failure)
                deliveries.mark_failed(self._store, numbers)
                break
            self._sent += numbers
            last = delivery
            if self._chat_pace:
                # A notice speaks for the whole lane, so what was sent must leave it first.
                break
        self._record_sent()
        # Some may have come meanwhile that stand before the last one sent.
        return bool(delivery or last)

    def _record_sent(self) -> None:
        if self._sent:
            deliveries.mark_sent(self._store, self._sent)
            self._sent = []

    def _message_for(self, delivery: Delivery) -> tuple[list[int], Message | None]:
        """With the numbers of the deliveries that it speaks for."""
        if self._chat_pace:
            numbers, cases = deliveries.waiting_cases(self._store, self._lane)
            return numbers, notice_of(cases, self._lane.acute, self._desk_url, max(numbers, default=0))
        try:
            return [delivery.number], event_for(delivery, self._desk_url)
        except ValidationError:
            log.error("An alert or a notice for the webhook %s is damaged, and is passed over.", self._name)
            return [delivery.number], None

    def _send(self, message: Message, ended: threading.Event) -> Failure | None:
        # httpx limits each wait, and not their sum.
        answer = in_thread(partial(self._receiver.post, message), REQUEST_THREAD)
        deadline = time.monotonic() + REQUEST_SECONDS
        while not wait([answer], POLL_SECONDS).done:
            if ended.is_set() or time.monotonic() > deadline:
                in_thread(self._receiver.close, REQUEST_THREAD).result()
                return Failure("it has not answered in time")
        if failure := answer.result():
            return failure
        if self._failing_since:
            log.info("The webhook %s is working again.", self._name)
        self._pause = self._retry_at = self._failing_since = self._remind_at = 0.0
        if self._chat_pace:
            self._chat_pace.sent(time.monotonic())
        self._delivered.inc()
        return None

    def _back_off(self, failure: Failure) -> None:
        self._failed.inc()
        self._complain(f"The last try failed: {failure.cause}. Nothing is lost.")
        now, self._pause = time.monotonic(), min(2 * self._pause or FIRST_PAUSE, LONGEST_PAUSE)
        self._retry_at = now + max(self._pause, failure.retry_after)
        self._new_at = now + max(min(self._pause, LONGEST_PAUSE_FOR_NEW), failure.retry_after)

    def _complain(self, cause: str) -> None:
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        if now >= self._remind_at:
            log.warning("The webhook %s is waiting. %s", self._name, cause)
            self._remind_at = now + REMINDER_SECONDS


@contextmanager
def sending(settings: Settings, store: Store, metrics: Metrics, stop: threading.Event) -> Iterator[None]:
    """Send for as long as this lasts, and then for a while longer. A sender's own fault sets `stop`."""
    deliveries.register(store, {name: name in settings.webhooks for name in settings.receivers})
    for name in deliveries.backlogs(store).keys() - settings.receivers.keys():
        log.warning(
            "The webhook %s is in no setting, so its messages wait. Set it again, or run "
            "`monitor webhooks --remove %s`.",
            name,
            name,
        )
    ending, ended = threading.Event(), threading.Event()
    lanes = [Lane(name, acute) for name in settings.receivers for acute in (True, False)]
    senders = [Sender(lane, settings, store, metrics) for lane in lanes]
    running = [in_thread(partial(own.run, ending, ended), "webhook") for own in senders]
    for own in running:
        own.add_done_callback(lambda done: stop.set() if done.exception() else None)
    try:
        yield
        ending.set()
        deadline = time.monotonic() + DRAIN_SECONDS
        while not stop.is_set() and time.monotonic() < deadline and wait(running, POLL_SECONDS).not_done:
            pass
        wait(running, STOP_SECONDS)
    finally:
        ended.set()
        finished, _ = wait(running, STOP_SECONDS)
    for own in finished:
        own.result()
    with suppress(MonitorError):
        for name, (waiting, _) in deliveries.backlogs(store).items():
            if waiting and name in settings.receivers:
                log.warning("Messages left for the webhook %s, for the next run: %d.", name, waiting)
