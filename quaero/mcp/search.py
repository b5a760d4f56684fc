from pydantic import Field

from crawler.search.results import Hit, search
from jobs.errors import Refused
from quaero.mcp.links import without_targets
from quaero.mcp.tool import Caller, Tool, about

USUAL_LIMIT = 8
CHARACTERS_A_HIT = 1000  # On average. The best hits get their whole passage, the others a snippet.


class Search(Tool):
    """Searches the stored copies of the user's documentation sites, wikis and news sites. Use it
    before you answer from memory about anything that those may cover. It gives each page's best
    passage, with a link to cite. To see more of a page, pass its link to `read`.
    """

    name = "search"
    title = "Search the stored sites"

    query: str = Field(
        description='Keywords, an identifier or a question. Also: "exact phrase", +needed, '
        "-without, this OR that, prefix*"
    )
    definition: str = Field("", description="Only this site, by the id that `sites` gives")
    tag: str = Field("", description="Only pages with this tag")
    limit: int = Field(USUAL_LIMIT, ge=1, description="How many pages, up to 20")

    def run(self, caller: Caller) -> str:
        if not self.query.strip():
            raise Refused("The query is empty. Give a few keywords")
        limit = min(self.limit, 20)
        found = search(self.query, caller.filters(self.definition, self.tag), limit=limit)
        if not found.hits:
            advice = (
                "No page matches. Try fewer or other words, or call sites to see what is stored."
            )
            return "\n".join([*found.notes, advice])
        count = f"The best {len(found.hits)} of {found.total:,} matching pages:"
        heads = [_head(number, hit) for number, hit in enumerate(found.hits, 1)]
        bodies = ["Excerpt: " + "".join(piece.text for piece in hit.snippet) for hit in found.hits]
        room = CHARACTERS_A_HIT * max(limit, USUAL_LIMIT) - sum(map(len, heads + bodies))
        for number, hit in enumerate(found.hits):
            passage = without_targets(hit.passage, hit.document.url)
            if (more := len(passage) - len(bodies[number])) <= room:
                bodies[number], room = passage, room - more
        results = [f"{head}\n\n{body}" for head, body in zip(heads, bodies, strict=True)]
        return "\n\n---\n".join(["\n".join([*found.notes, count]), *results])


def _head(number: int, hit: Hit) -> str:
    lines = [f"[{number}] {str(hit.document)[:200]}", f"Link: {hit.link or hit.document.pk}"]
    if hit.heading_path:
        lines.append(f"Section: {' > '.join(hit.heading_path)}")
    return "\n".join([*lines, *about(hit.document)])
