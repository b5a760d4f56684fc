from typing import Any

from pydantic import Field

from crawler.documents import changes
from quaero.mcp.links import without_targets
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
                entries.append(_entry(group.as_json()))
                room -= len(entries[-1])
        if len(entries) < len(groups):
            entries.append("There are more. Narrow them with `since`, `matching` or `definition`.")
        return "\n\n".join(entries) or "No change matches. Try an earlier `since`, or other words."


def _entry(change: dict[str, Any]) -> str:
    others = f" (and the same on {change['pages'] - 1:,} more pages)" * (change["pages"] > 1)
    lines = [
        f"{day(change['created_at'])} {change['kind']}: {change['title']}{others}",
        f"Link: {change['link']} (site {change['definition_id']})",
    ]
    for edit in change["edits"][:3] if change["kind"] == "changed" else ():
        parts = {"Under": [edit["heading"]], "Before": edit["before"], "After": edit["after"]}
        for name, part in parts.items():
            if text := " ".join(without_targets("\n".join(part), change["url"]).split()):
                lines.append(f"  {name}: {text[:300]}{'…' * (len(text) > 300)}")
    return "\n".join(lines)
