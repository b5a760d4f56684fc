"""One attempt at a message, in a worker."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from jobs import db
from jobs.models import Message
from jobs.outbound.errors import Interrupted
from jobs.processes import heartbeat, wakeup
from jobs.queue import control, messages, recovery

logger = logging.getLogger(__name__)

DEFAULT_DEADLINE = 300
CHECK_EVERY = 0.25


class Lapsed(Exception):
    """The message is no longer ours: it was withdrawn, or its lease ran out."""


class Delivery:
    _current: ClassVar["Delivery"]

    def __init__(self, token: str) -> None:
        self.token = token
        self.on_beat: Callable[[], None] = lambda: None
        self._unwanted = False
        self._over = threading.Event()
        self._keeper = threading.Thread(target=self._keep_lease, daemon=True)

    @classmethod
    def current(cls) -> "Delivery":
        return cls._current

    def __enter__(self) -> "Delivery":
        Delivery._current = self
        self._keeper.start()
        return self

    def __exit__(self, *details: object) -> None:
        self._over.set()
        self._keeper.join()

    @property
    def _message(self) -> QuerySet[Message]:
        return Message.objects.filter(token=self.token)

    def stopping(self) -> bool:
        """True on shutdown, when the queue is paused, and once the message is no longer ours."""
        return self._unwanted or heartbeat.stopping()

    def hold(self) -> None:
        """Makes the caller's transaction conditional on the message still being ours."""
        if not self._message.select_for_update(of=["self"]).exists():
            raise Lapsed

    def allow(self, seconds: float) -> None:
        heartbeat.allow(seconds)

    def blame(self, item: int) -> None:
        """Names what is at fault if this task dies or raises before the next call. 0 is nothing."""
        heartbeat.current.blamed = item

    def note_progress(self) -> None:
        self._message.update(deliveries=0)

    def is_wanted_again(self) -> bool:
        return self._message.filter(again=True).exists()

    def _keep_lease(self) -> None:
        lease = messages.lease_time()
        renewed = time.monotonic()
        while not self._over.wait(CHECK_EVERY):
            try:
                if time.monotonic() - renewed > lease.total_seconds() / 5:
                    self._message.update(lease_until=db.now() + lease)
                    renewed = time.monotonic()
                self._unwanted |= not self._message.exists() or control.is_paused()
                self.on_beat()
            except db.OUTAGE:
                connection.close()
        connection.close()


def deliver(token: str, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """The task that django-q2 runs for every message."""
    heartbeat.current.token, heartbeat.current.blamed = token.encode(), 0
    heartbeat.allow(DEFAULT_DEADLINE)
    try:
        with Delivery(token):
            settle = _call(token, function, args, kwargs)
            _insist(settle)
    finally:
        heartbeat.allow(0)
        heartbeat.current.token = b""
        heartbeat.current.finished += 1
        wakeup.work_ready.send()


def _call(
    token: str, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Callable[[], None]:
    """Runs the task, and returns what is to become of its message."""
    try:
        if function is None:
            # Signed with another key. The tick replaces it if it stands for a job's work.
            logger.warning("Discarded a message that was signed with another secret_key")
        else:
            (import_string(function) if isinstance(function, str) else function)(*args, **kwargs)
    except (Lapsed, Interrupted):
        return lambda: recovery.release(token)
    except Exception as error:
        if db.is_outage(error):
            logger.warning("A task is waiting for the database: %s", error)
            connection.close()
            return lambda: recovery.release(token, delay=1)
        logger.exception("A task failed")
        fault, blamed = f"{type(error).__name__}: {error}", heartbeat.current.blamed
        return lambda: recovery.release(token, fault=fault, blamed=blamed, delay=2)
    return lambda: _acknowledge(token)


def _acknowledge(token: str) -> None:
    ours = Message.objects.filter(token=token)
    if not ours.exists():  # A step withdraws its own message, and need not wait to write again.
        return
    with transaction.atomic():
        message = ours.select_for_update().first()
        if message and message.again:
            messages.put_back(message, deliveries=0)
        elif message:
            message.delete()


def _insist(settle: Callable[[], None]) -> None:
    """Outlasts an outage, so that it costs the message none of its deliveries."""
    while True:
        heartbeat.allow(60)
        try:
            return settle()
        except db.OUTAGE:
            connection.close()
            if heartbeat.stopping():
                return None
            heartbeat.sleep(1)
