from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# The search index, which no model describes. Workers fill it from `document_search`.
TABLES = {
    "sqlite": [
        # The keys are ready-made, so the tokenizer only has to split them at spaces.
        "CREATE VIRTUAL TABLE search_index USING fts5"
        "(keys, language UNINDEXED, starts UNINDEXED, labels UNINDEXED, text UNINDEXED, detail=none, columnsize=0,"
        " tokenize=\"ascii tokenchars '_+#@<>=!~&|^%?:-'\")",
        # Merging less eagerly saves a fifth of the cost of indexing.
        "INSERT INTO search_index (search_index, rank) VALUES ('automerge', 8)",
        "CREATE TABLE search_words (word text PRIMARY KEY) WITHOUT ROWID",
    ],
    "postgresql": [
        # A lookup visits the row of each document that it finds, so rows keep their text elsewhere.
        "CREATE TABLE search_index (rowid bigint PRIMARY KEY, keys text, language text, starts text, labels text, text text)"
        " WITH (toast_tuple_target = 128)",
        # A lookup also reads the whole list of pending keys, so that is kept short.
        "CREATE INDEX search_index_keys ON search_index USING gin (array_to_tsvector(string_to_array(keys, ' ')))"
        " WITH (gin_pending_list_limit = 512)",
        'CREATE TABLE search_words (word text COLLATE "C" PRIMARY KEY)',
    ],
}


def create_tables(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in TABLES[schema_editor.connection.vendor]:
        schema_editor.execute(statement, None)


def drop_tables(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    schema_editor.execute("DROP TABLE search_index")
    schema_editor.execute("DROP TABLE search_words")


class Migration(migrations.Migration):
    dependencies = [
        ("crawler", "0005_unfinished_crawls"),
    ]

    operations = [
        migrations.RunPython(create_tables, drop_tables),
    ]
