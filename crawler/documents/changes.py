"""Finds changes by site, tag, date and the words in their lines, for every interface."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from crawler.documents import comparing, feed
from crawler.documents.hunks import Hunk
from crawler.models import Change, Document, Edit
from crawler.search import syntax, vocabulary
from crawler.search.filters import Filters, parse_moment
from crawler.search.results import link_to
from crawler.search.syntax import Term
from jobs.errors import Refused

MOST_HUNKS = 20
FIRST_STRETCH = 1000


class Selection:
    """The edits that some filters and a query choose."""

    def __init__(self, filters: Filters, matching: str = "") -> None:
        self.query = parse(matching)
        self.filters = replace(filters, source_type=self.query.source_type or filters.source_type)
        self.wanted = [term for group in self.query.groups for term in group.terms]

    def edits(self) -> QuerySet[Edit]:
        """Those that have a word of the query, in changes that have all of its words."""
        edits = Edit.objects.filter(self._filtered("change_id"))
        if self.wanted:
            edits = edits.filter(self._having(self.wanted))
        siblings = Edit.objects.filter(change=OuterRef("change"))
        if len(self.query.groups) > 1:
            for group in self.query.groups:
                has_group = self._having(group.terms)
                edits = edits.filter(has_group | Exists(siblings.filter(has_group)))
        if self.query.excluded:
            edits = edits.exclude(Exists(siblings.filter(self._having(self.query.excluded))))
        return edits

    def changes(self) -> QuerySet[Change]:
        changes = Change.objects.filter(self._filtered("pk"))
        if self.wanted:
            return changes.filter(Exists(self.edits().filter(change=OuterRef("pk"))))
        return changes

    def hunks_of(self, edit: Edit) -> list[Hunk]:
        """Those that have a word of the query, or all of them without one."""
        runs = [run for term in self.wanted for run in term.readings(edit.language)]
        return [
            Hunk(*hunk)
            for hunk, terms in zip(edit.hunks, edit.terms.split(Edit.BETWEEN_HUNKS), strict=True)
            if not runs or any(run in terms for run in runs)
        ]

    def describe(self, change: Change, edits: list[Edit]) -> dict[str, Any]:
        """The feed's entry, with the lines of these edits of it."""
        found = [hunk for edit in edits for hunk in self.hunks_of(edit)]
        shown = [
            {
                "link": link_to(Document(url=change.url), hunk.anchor),
                "heading": hunk.heading,
                "before": hunk.before,
                "after": hunk.after,
            }
            for hunk in found[:MOST_HUNKS]
        ]
        lines = {"edits": shown, "more_edits": len(found) - len(shown)}
        return change.as_json() | {"title": edits[0].title if edits else ""} | lines

    def _filtered(self, position: str) -> Q:
        """For changes or edits. `position` names the column that holds the change's id."""
        filters, chosen = self.filters, Q()
        if filters.definition_id:
            chosen &= Q(definition_id__in=filters.definition_ids)
        if filters.tag or filters.source_type:
            labels = Filters(tag=filters.tag, source_type=filters.source_type)
            chosen &= Q(document_id__in=labels.apply(Document.objects.all()).values("pk"))
        if filters.since:
            recent = Change.objects.filter(created_at__gte=parse_moment(filters.since))
            first = recent.order_by("created_at", "pk").values("pk")[:1]
            chosen &= Q(**{f"{position}__gte": first})
        return chosen

    def _having(self, terms: Iterable[Term]) -> Q:
        languages_by_run = defaultdict(list)
        for term in terms:
            for language in self._languages:
                for run in term.readings(language):
                    languages_by_run[run].append(language)
        found = Q()
        for run, languages in languages_by_run.items():
            # SQLite rules a row out twice as fast by a pattern that starts with a letter.
            has_run = Q(terms__contains=run.lstrip()) & Q(terms__contains=run)
            found |= has_run & Q(language__in=languages)
        return found

    @cached_property
    def _languages(self) -> list[str]:
        return vocabulary.languages()


@dataclass(frozen=True)
class Group:
    """The same edit on all the pages where one run made it, with the newest as its example."""

    edit: Edit
    pages: int
    selection: Selection

    @cached_property
    def hunks(self) -> list[Hunk]:
        return self.selection.hunks_of(self.edit)

    def as_json(self) -> dict[str, Any]:
        entry = self.selection.describe(self.edit.change, [self.edit])
        link = entry["edits"][0]["link"]
        own = {"kind": self.edit.kind, "summary": self.edit.summary, "pages": self.pages}
        return entry | own | {"link": link}


def parse(matching: str) -> syntax.Query:
    query = syntax.parse(matching)
    if matching.strip() and not query.groups:
        raise Refused("The query needs a word to look for")
    return query


def read(
    filters: Filters,
    matching: str = "",
    *,
    after: str = "",
    limit: int = 1000,
) -> tuple[list[dict[str, Any]], str]:
    """The next changes, oldest first, and the cursor to go on from.

    With a query, a tag or a date, each comes with its lines. Otherwise this is the plain feed.
    """
    selection = Selection(filters, matching)
    if not (selection.wanted or filters.tag or filters.since):
        page, cursor = feed.read(after, limit, among=selection.changes())
        return [change.as_json() for change in page], cursor
    comparing.catch_up(seconds=2)
    page, cursor = feed.read(after, limit, among=selection.changes(), until=comparing.waiting())
    edits = defaultdict(list)
    for edit in selection.edits().filter(change__in=page).order_by("pk"):
        edits[edit.change_id].append(edit)
    return [selection.describe(change, edits[change.pk]) for change in page], cursor


def grouped(
    filters: Filters,
    matching: str = "",
    *,
    limit: int = 50,
    offset: int = 0,
    seconds: float = 2,
) -> list[Group]:
    """Newest first. It spends up to `seconds` on changes that no worker has compared yet."""
    selection = Selection(filters, matching)
    comparing.catch_up(seconds)
    edits = selection.edits()
    newest: dict[int, int] = {}
    pages: Counter[int] = Counter()
    # Grouping every edit is slow, so ever longer stretches are read until there are enough groups.
    end, length = Edit.objects.aggregate(last=Max("pk", default=0))["last"], FIRST_STRETCH
    while end > 0 and len(newest) < offset + limit:
        stretch = edits.filter(pk__gt=end - length, pk__lte=end).values_list("signature")
        for signature, pk, count in stretch.annotate(Max("pk"), Count("pk")):
            newest.setdefault(signature, pk)
            pages[signature] += count
        end, length = end - length, length * 2
    ids = sorted(newest.values(), reverse=True)[offset : offset + limit]
    examples = list(Edit.objects.filter(pk__in=ids).select_related("change").order_by("-pk"))
    older = edits.filter(pk__lte=end, signature__in=[edit.signature for edit in examples])
    pages.update(dict(older.values_list("signature").annotate(Count("pk"))))
    return [Group(edit, pages[edit.signature], selection) for edit in examples]
