"""Judges a run as a whole: is the site itself today?

It is not if most of the documents that the run asked for are gone, are refused, or have turned
into stubs. Nothing is then removed or overwritten.
"""

from collections import Counter
from dataclasses import dataclass

from crawler.documents import removals
from crawler.documents.removals import Evidence, Finding
from crawler.frontier.closing import coverage, findings
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import Doubt
from crawler.policy.codes import Code

# Pages with these codes were read. They only wait for the verdict, or were refused by it.
_REWRITTEN = (Code.WAITING, Code.UNCONFIRMED)


@dataclass(frozen=True)
class Verdict:
    findings: dict[int, Finding]
    asked: int
    gone: int
    hidden: int  # Refused, failing, or behind a stub.
    commonest_reason: str

    @property
    def is_itself(self) -> bool:
        return (self.gone + self.hidden) * 2 <= self.asked

    @property
    def is_wall(self) -> bool:
        """Something stands in front of the site, as opposed to its pages having vanished."""
        return not self.is_itself and self.hidden > self.gone

    @property
    def reason(self) -> str:
        trouble = "could not be read" if self.is_wall else "are gone or could not be read"
        share = f"{self.gone + self.hidden:,} of the {self.asked:,}"
        return f"{share} stored pages that were checked {trouble}"


def judge(tx: CrawlTransaction) -> Verdict:
    own, began = removals.owned_by(tx.plan.author), tx.crawl.began_at
    holds = dict(own.filter(held=True).values_list("pk", "doubt__hold"))
    found: dict[int, Finding] = {}
    tally: Counter[str] = Counter(
        read=own.filter(checked_at__gte=began, created_at__lt=began).count()
    )
    reasons: Counter[str] = Counter()
    scope = coverage.generous_scope(tx)
    for document, row in findings.unchecked(tx):
        if not (row and findings.was_asked(row)):
            # Pages that vanished together count until a person decides, asked for or not.
            # Those that the definition has dropped say nothing about the site.
            if holds.get(document.pk) == Doubt.Hold.MANY and not scope.judge(document.key):
                tally["gone"] += 1
            continue
        if row.code != Code.WAITING:
            found[document.pk] = findings.finding_of(tx, document, row)
        if row.code in _REWRITTEN or found[document.pk].evidence is Evidence.MOVED:
            tally["read"] += 1
        elif holds.get(document.pk) != Doubt.Hold.PAGE:  # Which says nothing about today.
            tally["gone" if found[document.pk].says_gone else "hidden"] += 1
            reasons[found[document.pk].reason] += 1
    commonest = reasons.most_common(1)[0][0] if reasons else ""
    return Verdict(found, tally.total(), tally["gone"], tally["hidden"], commonest)
