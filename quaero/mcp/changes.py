from typing import Any

from django.db.models import Count
from pydantic import Field

from crawler.documents import changes
from crawler.search.filters import Filters
from quaero.mcp.tool import Caller, Tool, day

MOST_CHANGES = 30
ROOM = 8000  # Characters.


class Changes(Tool):
    """Lists what was lately added, changed or removed on the stored sites, newest first, with the
    lines before and after. Use it for questions such as "what is new?" or "was this deprecated?".
    """

    name = "changes"
    title = "List recent changes"

    since: str = Field("7d", description="A date such as 2026-01-31, or a time ago such as 24h")
    matching: str = Field(
        "", description="Only changes whose added or removed lines have these words"
    )
    definition: str = Field("", description="Only this site, by the id that `sites` gives")

    def run(self, caller: Caller) -> str:
        filters = caller.filters(self.definition, since=self.since)
        groups = changes.grouped(filters, self.matching, limit=MOST_CHANGES + 1)
        entries, room = [], ROOM
        for group in groups[:MOST_CHANGES]:
            if room > 0:
                entries.append(_entry(group.as_json(), with_lines=bool(self.matching)))
                room -= len(entries[-1])
        if len(entries) < len(groups):
            entries.append("There are more. Narrow them with `since`, `matching` or `definition`.")
        totals = "" if self.matching else _totals(filters)
        text = "\n\n".join(filter(None, [totals, *entries]))
        return text or "No change matches. Try an earlier `since`, or other words."


def _totals(filters: Filters) -> str:
    """These also count the pages of a site's first crawl, which are not listed one by one."""
    counted = changes.Selection(filters).changes().values_list("definition_id", "kind")
    rows = counted.annotate(count=Count("pk")).order_by("-count")[:MOST_CHANGES]
    totals = "; ".join(f"{count:,} {kind} in {site}" for site, kind, count in rows)
    return totals and f"Pages in all: {totals}"


def _entry(change: dict[str, Any], *, with_lines: bool) -> str:
    others = f" (and the same on {change['pages'] - 1:,} more pages)" * (change["pages"] > 1)
    lines = [
        f"{day(change['created_at'])} {change['kind']}: {change['title']}{others}",
        f"Link: {change['link']} (site {change['definition_id']})",
    ]
    if change["summary"]:
        lines.append(f"  In short: {change['summary']}")
    for edit in change["edits"][:3] if with_lines or change["kind"] == "changed" else ():
        parts = {"Under": [edit["heading"]], "Before": edit["before"], "After": edit["after"]}
        for name, part in parts.items():
            if text := " ".join(part):
                lines.append(f"  {name}: {text[:400]}{'…' * (len(text) > 400)}")
    return "\n".join(lines)
