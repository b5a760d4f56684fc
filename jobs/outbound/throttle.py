"""Politeness across jobs, workers and machines: tasks lease a share of a host's connections.

A host with a delay has one holder at a time, who paces the real request starts. A host without
is shared, up to the strictest concurrency that any holder asks for.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q

from jobs import db
from jobs.models import Host, HostLease

LEASE = timedelta(seconds=15)
LONGEST_BLOCK = 600.0


@dataclass(frozen=True)
class Limits:
    delay: float = 1.0
    concurrency: int = 5

    @staticmethod
    def strictest(all_limits: Iterable["Limits | HostLease"]) -> "Limits":
        pairs = [(limits.delay, limits.concurrency) for limits in all_limits]
        return Limits(max(delay for delay, _ in pairs), min(count for _, count in pairs))


@dataclass(frozen=True)
class Grant:
    slots: int
    limits: Limits
    wait: float  # Seconds before the first request may start.


def allowance(token: str, limits: Limits, wanted: int, leases: list[HostLease]) -> int:
    """How many connections `token` may have, given a host's live leases, oldest first."""
    others = [lease for lease in leases if lease.token != token]
    strictest = Limits.strictest([limits, *others])
    mine = next((lease for lease in leases if lease.token == token), None)
    # Whoever stands in line goes first, or a long crawl would shut everyone else out.
    in_line = [lease for lease in others if not lease.slots]
    if any(mine is None or mine.slots or lease.pk < mine.pk for lease in in_line):
        return 0
    taken = sum(lease.slots for lease in others)
    if strictest.delay and taken:
        return 0
    return max(min(wanted, strictest.concurrency - taken), 0)


def live_leases(hosts: Iterable[str]) -> dict[str, list[HostLease]]:
    found: dict[str, list[HostLease]] = {host: [] for host in hosts}
    for lease in HostLease.objects.filter(host__in=found, expires_at__gt=db.now()).order_by("pk"):
        found[lease.host_id].append(lease)
    return found


@transaction.atomic
def acquire(
    name: str,
    token: str,
    limits: Limits,
    wanted: int,
    *,
    stand_in_line: bool = False,
    duration: timedelta = LEASE,
) -> Grant:
    """Takes up to `wanted` connections. The grant has no slots if none are to be had."""
    Host.objects.bulk_create([Host(name=name)], ignore_conflicts=True)
    host = Host.objects.select_for_update().get(name=name)
    now = db.now()
    _shorten_waits(host, now)
    leases = list(host.leases.order_by("pk"))
    if any(lease.expires_at <= now for lease in leases):
        host.leases.filter(expires_at__lte=now).delete()
        leases = [lease for lease in leases if lease.expires_at > now]
    slots = allowance(token, limits, wanted, leases)
    others = [lease for lease in leases if lease.token != token]
    strictest = Limits.strictest([limits, *others])
    wait = _wait(host, strictest.delay, now) if slots else 0
    if slots or stand_in_line:
        # Those in line ask again at once, so a place that is not renewed soon is abandoned.
        expires_at = now + (duration + timedelta(seconds=wait) if slots else LEASE / 3)
        fields = {"slots": slots, "expires_at": expires_at, **vars(limits)}
        if len(others) == len(leases) or not host.leases.filter(token=token).update(**fields):
            HostLease.objects.create(host=host, token=token, **fields)
    return Grant(slots, strictest, wait)


def _wait(host: Host, delay: float, now: datetime) -> float:
    waits = [0.0]
    if host.last_request_at:
        waits.append(max(delay, host.last_delay) - (now - host.last_request_at).total_seconds())
    if host.blocked_until:
        waits.append((host.blocked_until - now).total_seconds())
    return max(waits)


def _shorten_waits(host: Host, now: datetime) -> None:
    """Corrects times that were stored while the clock was ahead."""
    row = Host.objects.filter(name=host.name)
    if host.last_request_at and host.last_request_at > now:
        row.filter(last_request_at=host.last_request_at).update(last_request_at=now)
        host.last_request_at = now
    latest = now + timedelta(seconds=host.blocked_for)
    if host.blocked_until and host.blocked_until > latest:
        row.filter(blocked_until=host.blocked_until).update(blocked_until=latest)
        host.blocked_until = latest


def renew(token: str) -> None:
    now = db.now()
    HostLease.objects.filter(token=token, expires_at__gt=now).update(expires_at=now + LEASE)


def shrink(name: str, token: str, slots: int) -> None:
    HostLease.objects.filter(host=name, token=token).update(slots=slots)


@transaction.atomic
def release(name: str, token: str, seconds_since_request: float | None, delay: float) -> None:
    """Gives the host up, telling its next holder when we last asked it, if we did."""
    if seconds_since_request is not None:
        asked_at = db.now() - timedelta(seconds=seconds_since_request)
        earlier = Q(last_request_at=None) | Q(last_request_at__lt=asked_at)
        Host.objects.filter(earlier, name=name).update(last_request_at=asked_at, last_delay=delay)
    HostLease.objects.filter(host=name, token=token).delete()


def release_all(token: str) -> None:
    """For a holder that died. It may have been asking until now."""
    for lease in HostLease.objects.filter(token=token).order_by("host"):
        release(lease.host_id, token, 0 if lease.slots else None, lease.delay)


def block(name: str, seconds: float) -> None:
    """Keeps everyone away from a host that asked for a rest."""
    seconds = min(seconds, LONGEST_BLOCK)
    until = db.now() + timedelta(seconds=seconds)
    sooner = Q(blocked_until=None) | Q(blocked_until__lt=until)
    Host.objects.filter(sooner, name=name).update(blocked_until=until, blocked_for=seconds)


def blocked(hosts: Iterable[str]) -> dict[str, float]:
    """Seconds left, for those of the hosts that are resting."""
    now = db.now()
    resting = list(Host.objects.filter(name__in=list(hosts), blocked_until__gt=now))
    for host in resting:
        _shorten_waits(host, now)
    return {host.name: _wait(host, 0, now) for host in resting}
