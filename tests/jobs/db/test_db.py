from datetime import UTC, datetime

from crawler.models import Document
from jobs import db
from jobs.models import State


def test_insert_stores_what_bulk_create_would(engine):
    def documents(definition_id):
        for n, metadata in enumerate([{"a": 1}, {"a": 1}, {"a": True}, {"a": "é"}, {}]):
            at = datetime(2026, 1, 1 + n // 2, 12, 30, 15, 500, tzinfo=UTC)
            times = {"created_at": at, "changed_at": at, "checked_at": at}
            hashes = {"key_hash": n, "content_hash": -(2**63), "text_hash": 0}
            yield Document(definition_id=definition_id, metadata=metadata, **times, **hashes)

    db.insert(list(documents("ours")))
    Document.objects.bulk_create(documents("django"))

    rows = [
        row | {"id": 0, "definition_id": ""} for row in Document.objects.order_by("pk").values()
    ]
    assert repr(rows[:5]) == repr(rows[5:])


def test_insert_keeps_any_text_whole_across_statements(engine):
    texts = [f"{n} 100% {{}} %s 'a' \\ é" * (db.STATEMENT_SIZE // 50) for n in range(7)]
    db.insert([State(name=f"{n}", value=text) for n, text in enumerate(texts)])

    assert [state.value for state in State.objects.order_by("name")] == texts
