from crawler.models import Document


def test_documents_are_found_by_id_without_walking_the_rest(db):
    dated = next(index.name for index in Document._meta.indexes if "removed_at" in index.fields)

    assert dated not in Document.objects.current_among(range(50)).explain()
