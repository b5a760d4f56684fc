from crawler.models import Document


def test_sqlite_finds_documents_by_id_without_walking_the_rest(sqlite_install):
    query = Document.objects.current_among(range(50)).query

    assert "PRIMARY KEY" in str(sqlite_install.query(f"EXPLAIN QUERY PLAN {query}"))
