"""Small pieces of the dashboard's pages: `{% load dashboard %}`."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from html import escape
from typing import Any

from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from crawler.fetch import task as fetch_task
from jobs import queries
from jobs.models import Job
from jobs.queue import control, presence
from jobs.utils import cron
from quaero.dashboard import pace

register = template.Library()
register.filter("pace", pace.of)

_UNITS = [("d", 86400), ("h", 3600), ("min", 60), ("s", 1)]


@register.filter
def duration(length: timedelta | float | None, parts: int = 2) -> str:
    """Such as "3 h 20 min": the largest unit and the next, rounded."""
    if length is None:
        return ""
    seconds = max(length.total_seconds() if isinstance(length, timedelta) else length, 0)
    smallest = ([size for _, size in _UNITS if size <= seconds] or [1])[:parts][-1]
    left, said = round(seconds / smallest) * smallest, []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        said += [f"{count}\xa0{unit}"] if count else []
    return " ".join(said) or "<1\xa0s"


@register.filter
def when(moment: datetime | None) -> str:
    """Relative, with the exact time on hover."""
    if not moment:
        return ""
    age = (timezone.now() - moment).total_seconds()
    length = duration(abs(age), parts=2 if age < -3600 else 1)
    said = "just now" if -1 < age < 5 else f"{length} ago" if age > 0 else f"in {length}"
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, said)


@register.filter
def badge(status: str) -> str:
    """A status as a word and a colour."""
    return format_html('<span class="badge {0}">{0}</span>', status)


@register.filter
def marked(pieces: Iterable[tuple[str, bool]]) -> str:
    """Text in pieces, as search and diffs give it, with the flagged ones highlighted."""
    parts = (f"<mark>{escape(text)}</mark>" if flag else escape(text) for text, flag in pieces)
    return mark_safe("".join(parts))


@register.filter
def web_link(url: str) -> str:
    """A link to a crawled URL. Anything that is not http or https stays text."""
    if not url.startswith(("http://", "https://")):
        return url
    return format_html('<a href="{0}" rel="noreferrer">{0}</a>', url)


@register.filter
def without_scheme(url: str) -> str:
    return url.removeprefix("https://").removeprefix("http://")


@register.filter
def words(key: str) -> str:
    return key.replace("_", " ")


@register.filter
def task_name(label: str) -> str:
    """What a message that belongs to no job does."""
    kind, _, detail = label.partition(":")
    names = {
        fetch_task.PATH: "Fetch pages",
        "webhook": f"Send to the webhook {detail}",
        "announce changes": "Announce changed documents",
        "announce edits": "Compare changed pages and tell watches",
        "chain": "Wake waiting jobs",
    }
    return names.get(kind, "Scheduled task" if re.fullmatch("[0-9a-f]{32}", label) else label)


@register.filter
def cron_in_words(expression: str) -> str:
    return cron.in_words(expression)


@register.filter
def running_time(job: Job) -> str:
    return duration(job.running_seconds(timezone.now()))


@register.filter
def outcome(job: Job) -> str:
    """A job's result in a few words."""
    if "total_urls" not in job.progress:
        return job.tally()
    keys = ["added", "changed", "removed", "held", "failed_urls", "unchanged"]
    counts = [(key.removesuffix("_urls"), job.progress.get(key)) for key in keys]
    return ", ".join(f"{count:,} {word}" for word, count in counts if count)


@register.filter
def outcome_in(outcome: str, job: Job) -> str:
    """A URL's outcome. Nothing is pending in a job that has ended."""
    return "unread" if outcome == "pending" and job.is_finished else outcome


@register.filter
def job_link(job_id: int) -> str:
    """To the job's changes. Documents outlive the jobs that wrote them."""
    if not Job.objects.filter(pk=job_id).exists():
        return f"job {job_id}, since deleted"
    return format_html('<a href="{}">job {}</a>', reverse("job-changes", args=[job_id]), job_id)


@register.filter
def strip(jobs: list[Job]) -> str:
    """A mark for each job, for the pointer. The keyboard gets the link beneath them."""
    mark = '<a class="{0}" href="/jobs/{1}/" title="Job {1}: {0}" tabindex="-1"></a>'
    marks = format_html_join("", mark, ((job.status, job.pk) for job in jobs))
    return format_html('<div class="strip" aria-hidden="true">{}</div>', marks)


@register.simple_tag
def icon(name: str) -> str:
    markup = '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, static("quaero/icons.svg"), name)


@register.simple_tag
def summary() -> dict[str, Any]:
    """What the navigation says on every page."""
    counts = queries.status_counts(queries.top_level("running,pending,failed"))
    return {
        "running": counts["running"] + counts["pending"],
        "failed": counts["failed"],
        "workers": sum(cluster.workers for cluster in presence.live()),
        "paused": control.is_paused(),
    }
