"""Small pieces of the dashboard's pages: `{% load dashboard %}`."""

from datetime import datetime, timedelta
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()

_UNITS = [("d", 86400), ("h", 3600), ("min", 60), ("s", 1)]


@register.filter
def duration(length: timedelta | float | None, parts: int = 2) -> str:
    """Such as "3 h 20 min": the largest unit, and the next."""
    if length is None:
        return ""
    left = round(length.total_seconds() if isinstance(length, timedelta) else length)
    words = []
    for unit, size in [(unit, size) for unit, size in _UNITS if size <= left][:parts]:
        count, left = divmod(left, size)
        words += [f"{count}\xa0{unit}"] if count else []
    return " ".join(words) or "<1\xa0s"


@register.filter
def when(moment: datetime | None) -> str:
    """Relative, with the exact time on hover."""
    if not moment:
        return ""
    age = (timezone.now() - moment).total_seconds()
    length = duration(abs(age), parts=1)
    words = "just now" if -1 < age < 5 else f"{length} ago" if age > 0 else f"in {length}"
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def badge(status: str) -> str:
    """A status as a word and a colour."""
    return format_html('<span class="badge {0}">{0}</span>', status)


@register.simple_tag
def icon(name: str) -> str:
    markup = '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, static("quaero/icons.svg"), name)


@register.simple_tag
def summary() -> dict[str, Any]:
    """What the navigation says on every page."""
    from jobs import queries
    from jobs.queue import control, presence

    counts = queries.status_counts(queries.top_level("running,pending,failed"))
    return {
        "running": counts["running"] + counts["pending"],
        "failed": counts["failed"],
        "workers": sum(cluster.workers for cluster in presence.live()),
        "paused": control.is_paused(),
    }
