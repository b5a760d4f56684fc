from datetime import UTC, datetime

from crawler.models import Document
from jobs import db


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
