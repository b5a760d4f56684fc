"""Asks the full-text index for matches, best first. The SQL that differs by database is here.

Scoring every match of a very common word would take seconds. So past a limit, the documents that
match in their titles come first, and only that many of the others are scored.
"""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

from crawler.models import Document
from crawler.search.syntax import Query, Term

MOST_SCORED = {"sqlite": 5000, "postgresql": 2000}
TITLE_WEIGHT = 8

Sql = tuple[str, list[Any]]


def rank(query: Query, within: QuerySet[Document] | None) -> tuple[list[int], bool]:
    """The ids of matching documents, and whether more than those match."""
    most = MOST_SCORED[connection.vendor]
    best = _sqlite if connection.vendor == "sqlite" else _postgres
    scope: Sql = ("", [])
    if within is not None:
        sql, values = within.order_by().values("pk").query.sql_with_params()
        # The sum keeps the planner from asking the index about each document in turn.
        scope = (f"AND rowid + 0 IN ({sql})", list(values))
    ids = best(query, scope, most + 1, titles=False)
    if len(ids) <= most:
        return ids, False
    return list(dict.fromkeys(best(query, scope, most // 4, titles=True) + ids))[:most], True


def _sqlite(query: Query, scope: Sql, limit: int, *, titles: bool) -> list[int]:
    def spell(term: Term) -> str:
        return f'"{term.words}"' + "*" * term.prefix

    def select(columns: str, wanted: str) -> Sql:
        match = f"title: ({wanted})" if titles else f"({wanted})"
        match += "".join(f" NOT {spell(term)}" for term in query.excluded)
        sql = f"""SELECT {columns} FROM document_search WHERE document_search MATCH %s {scope[0]}
            ORDER BY rowid DESC LIMIT {limit}"""
        return sql, [match, *scope[1]]

    groups = dict.fromkeys(" OR ".join(map(spell, group)) for group in query.groups)
    wanted = " AND ".join(f"({group})" for group in groups)
    # BM25 counts a phrase in every document that has its words, so those must be few.
    if " " in query.as_phrase.words and not titles and len(_ids(*select("rowid", wanted))) < limit:
        # Whatever matches has one of these, so they change only the score.
        wanted += (
            f" AND ({' OR '.join(map(spell, dict.fromkeys([query.as_phrase, *query.words])))})"
        )
    sql, values = select(f"rowid, bm25(document_search, {TITLE_WEIGHT}, 1) AS score", wanted)
    return _ids(f"SELECT rowid FROM ({sql}) ORDER BY score, rowid", values)


def _postgres(query: Query, scope: Sql, limit: int, *, titles: bool) -> list[int]:
    column = "title" if titles else "vector"
    tests = [_join(" OR ", [_has(column, term) for term in group]) for group in query.groups]
    tests += [_lacks(term) for term in query.excluded]
    any_word = _join(" || ", [_tsquery(word) for word in query.words])
    # How often the words occur, for the document's length; and how often they stand together.
    score = _format(f"ts_rank({column}, {{}}, 1)", any_word)
    if " " in query.as_phrase.words:
        together = f"{{}} * (1 + 4 * ts_rank_cd({column}, {{}}, 32))"
        score = _format(together, score, _tsquery(query.as_phrase))
    select = f"""SELECT rowid FROM (
            SELECT rowid, {column} FROM document_search WHERE {{}} {{}} LIMIT {limit}
        ) AS found ORDER BY {{}} DESC, rowid"""
    with transaction.atomic(), connection.cursor() as cursor:
        # The planner does not know that reading every vector takes seconds.
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        return _ids(*_format(select, _join(" AND ", tests), scope, score))


def _has(column: str, term: Term) -> Sql:
    exact = _format(f"{column} @@ {{}}", _tsquery(term))
    if column == "title" or " " not in term.words:
        return exact
    each = _join(" && ", [_tsquery(word) for word in term.split()])
    spelled = ("%s", [f" {term.words}{'' if term.prefix else ' '}"])
    test = "(vector @@ {} AND ({} OR strpos(coalesce(words, ''), {}) > 0))"
    return _format(test, each, exact, spelled)


def _lacks(term: Term) -> Sql:
    if " " in term.words:
        return _format("NOT {}", _has("vector", term))
    return _format("vector @@ (!! {})", _tsquery(term))  # This form the index can answer.


def _tsquery(term: Term) -> Sql:
    sql = "phraseto_tsquery('quaero', %s)"
    if term.prefix:
        sql = f"regexp_replace({sql}::text, '''$', ''':*')::tsquery"
    return sql, [term.words]


def _format(template: str, *parts: Sql) -> Sql:
    return template.format(*(sql for sql, _ in parts)), [v for _, values in parts for v in values]


def _join(operator: str, parts: Sequence[Sql]) -> Sql:
    return _format(f"({operator.join(['{}'] * len(parts))})", *parts)


def _ids(sql: str, values: list[Any]) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return [row[0] for row in cursor.fetchall()]
