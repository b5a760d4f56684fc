from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE document_search USING fts5"
        "(title, body, tokenize='porter unicode61 remove_diacritics 2')"
    ],
    "postgresql": [
        "CREATE TABLE document_search (rowid bigint PRIMARY KEY, title text, body text, vector tsvector)",
        "CREATE INDEX document_search_vector ON document_search USING gin (vector)",
    ],
}


def create(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    schema_editor.execute("DROP TABLE document_search")


class Migration(migrations.Migration):
    dependencies = [("crawler", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
