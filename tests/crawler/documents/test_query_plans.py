from crawler.documents import store
from crawler.models import Document


def test_sqlite_finds_documents_by_id_without_walking_the_rest(sqlite_install):
    query = Document.objects.current_among(range(50)).query

    assert "PRIMARY KEY" in str(sqlite_install.query(f"EXPLAIN QUERY PLAN {query}"))


def test_sqlite_finds_the_documents_to_lock_by_their_keys(sqlite_install):
    query = store._by_keys("'docs'", list(range(50))).order_by("pk").query

    assert "key_hash=?" in str(sqlite_install.query(f"EXPLAIN QUERY PLAN {query}"))
