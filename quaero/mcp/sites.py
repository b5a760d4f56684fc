from typing import Any

from django.db.models import Count, Max, Q

from crawler.start import keys_of
from jobs import attention
from jobs.models import JobDefinition
from quaero.mcp.tool import Caller, Tool, day

MOST_SITES = 200
# In place of a concern's own sentence, which may name other definitions.
_CONCERNS = {
    "blocked": "its recrawls are paused",
    "failed": "its last crawl failed",
    "stale": "it has missed its scheduled recrawls",
    "failing_pages": "most pages failed in its last crawl",
}


class Sites(Tool):
    """Lists the sites that are stored, with how many pages each has and how fresh they are. Use it
    to learn what can be searched, and the ids that `search` takes as `definition`.
    """

    name = "sites"
    title = "List the stored sites"

    def run(self, caller: Caller) -> str:
        counted = (
            caller.filters()
            .current()
            .values("definition_id")
            .annotate(
                pages=Count("pk"),
                checked=Max("checked_at"),
                changed=Max("changed_at"),
                doubtful=Count("pk", filter=Q(held=True) | Q(gone=True)),
            )
        )
        rows = list(counted.order_by("-pages", "definition_id"))
        if not rows:
            return "No pages are stored yet."
        shown = rows[:MOST_SITES]
        definitions = JobDefinition.objects.in_bulk([row["definition_id"] for row in shown])
        concerns = {c.definition_id: _CONCERNS.get(c.code, c.code) for c in attention.concerns()}
        lines = [
            _line(
                dict(row), definitions.get(row["definition_id"]), concerns.get(row["definition_id"])
            )
            for row in shown
        ]
        more = [f"And {len(rows) - len(shown):,} smaller ones."] if rows != shown else []
        return "\n".join(["Each line starts with the site's id.", *lines, *more])


def _line(row: dict[str, Any], definition: JobDefinition | None, concern: str | None) -> str:
    facts = [
        f"{row['pages']:,} page{'s' * (row['pages'] != 1)}",
        f"last checked {row['checked']:%Y-%m-%d %H:%M} UTC",
        f"last changed {day(row['changed'])}",
    ]
    if definition:
        keys = keys_of(definition.spec)
        starts = keys.get("start_urls") or filter(None, [keys.get("base_url")])
        facts.insert(0, " ".join([definition.name, *(f"<{url}>" for url in list(starts)[:3])]))
        if tags := definition.spec["tags"] + keys.get("tags", []):
            facts.append(f"tags: {', '.join(dict.fromkeys(tags))}")
        if definition.next_run_at:
            facts.append(f"next recrawl {day(definition.next_run_at)}")
    if row["doubtful"]:
        facts.append(f"{row['doubtful']:,} may be out of date or gone")
    if concern:
        facts.append(f"warning: {concern}")
    return f"- {row['definition_id']}: {'; '.join(facts)}"
