"""Reads the change feed, which `store` writes in commit order."""

import re
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from crawler.models import Change
from jobs import db
from jobs.errors import Conflict, Refused
from jobs.models import State

KEPT = timedelta(days=90)
# The cursor of an empty feed.
START = "000000000000-00000000"
_CURSOR = re.compile(r"([0-9]{12,18})-[0-9a-f]{8}")
_PRUNED = "changes_pruned"


class CursorLost(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "That cursor was pruned, or lost when a backup was restored: "
            "export again, and follow the feed from the export's cursor"
        )


def head() -> str:
    """The cursor of the newest change."""
    newest = Change.objects.order_by("pk").last()
    return newest.cursor if newest else START


def read(
    after: str = "",
    limit: int = 1000,
    definition_id: str = "",
    *,
    among: QuerySet[Change] | None = None,
    until: QuerySet[Change] | None = None,
) -> tuple[list[Change], str]:
    """The next changes, and the cursor to go on from. Without `after`, from the oldest kept.

    It gives only those that are `among` some, and stops short of the first of `until`.
    """
    if after and not _CURSOR.fullmatch(after):
        raise Refused(f"{after!r} is not a cursor; an export or a change gives one")
    newest = head()
    if until is not None and (stop := until.order_by("pk").first()):
        last = between(after or START, newest).filter(pk__lt=stop.pk).order_by("pk").last()
        newest = last.cursor if last else after
    changes = between(after or START, newest or START)
    if among is not None:
        changes &= among
    if definition_id:
        changes = changes.filter(definition_id=definition_id)
    page = list(changes.order_by("pk")[:limit])
    # Checked after the reading, so that pruning in between cannot leave a gap unnoticed.
    if after and not _is_kept(after):
        raise CursorLost
    return page, page[-1].cursor if len(page) == limit else newest


def between(after: str, last: str) -> QuerySet[Change]:
    return Change.objects.filter(pk__gt=_position(after), pk__lte=_position(last))


def was_pruned() -> bool:
    return State.objects.filter(name=_PRUNED).exists()


def prune() -> bool:
    """The newest of the old changes stays, as a reader that has seen them all holds its cursor."""
    old = Change.objects.filter(created_at__lt=db.now() - KEPT)
    last = old.order_by("-created_at", "-pk").first()
    if last is None:
        return False
    # Oldest first: the feed never has a hole.
    ids = list(Change.objects.filter(pk__lt=last.pk).order_by("pk").values_list("pk")[:5000])
    if ids:
        with transaction.atomic():
            State.objects.get_or_create(name=_PRUNED, defaults={"value": True})
            Change.objects.filter(pk__lte=ids[-1][0]).only("pk").delete()
    return bool(ids)


def _position(cursor: str) -> int:
    return int(cursor.partition("-")[0])


def _is_kept(cursor: str) -> bool:
    if cursor == START:
        return not was_pruned()
    return Change.objects.filter(pk=_position(cursor), nonce=cursor.partition("-")[2]).exists()
