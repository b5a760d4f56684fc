from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE document_search USING fts5"
        "(title, body, tokenize='porter unicode61 remove_diacritics 0')",
        # Merging less eagerly saves a fifth of the cost of indexing.
        "INSERT INTO document_search (document_search, rank) VALUES ('automerge', 8)",
    ],
    "postgresql": [
        # English without its stop words: in manuals, "with" and "not null" mean something.
        "CREATE TEXT SEARCH DICTIONARY quaero_stem (TEMPLATE = snowball, LANGUAGE = english)",
        "CREATE TEXT SEARCH CONFIGURATION quaero (COPY = simple)",
        "ALTER TEXT SEARCH CONFIGURATION quaero ALTER MAPPING FOR asciiword WITH quaero_stem",
        "CREATE TABLE document_search (rowid bigint PRIMARY KEY, title tsvector, vector tsvector, words text)",
        "CREATE INDEX document_search_title ON document_search USING gin (title)",
        "CREATE INDEX document_search_vector ON document_search USING gin (vector)",
    ],
}


def create(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    schema_editor.execute("DROP TABLE document_search")
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("DROP TEXT SEARCH DICTIONARY quaero_stem CASCADE")


class Migration(migrations.Migration):
    dependencies = [("crawler", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
