import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# The full-text index, which no model describes.
SEARCH = {
    "sqlite": [
        # With M*, the vowel signs of Indic scripts are part of a word.
        "CREATE VIRTUAL TABLE document_search USING fts5"
        "(title, body, tokenize=\"porter unicode61 remove_diacritics 0 categories 'L* N* M*'\")",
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


def create_search(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in SEARCH[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop_search(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    schema_editor.execute("DROP TABLE document_search")
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("DROP TEXT SEARCH DICTIONARY quaero_stem CASCADE")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("nonce", models.CharField(max_length=8)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("added", "Added"),
                            ("changed", "Changed"),
                            ("removed", "Removed"),
                        ],
                        max_length=7,
                    ),
                ),
                ("document_id", models.BigIntegerField()),
                ("definition_id", models.CharField(max_length=100)),
                ("job_id", models.BigIntegerField(db_index=True, null=True)),
                ("url", models.TextField(blank=True, verbose_name="URL")),
                ("created_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("definition_id", models.CharField(max_length=100)),
                ("job_id", models.BigIntegerField(null=True)),
                ("key", models.TextField()),
                ("key_hash", models.BigIntegerField()),
                ("url", models.TextField(blank=True, verbose_name="URL")),
                ("title", models.TextField(blank=True)),
                ("action", models.CharField(max_length=100)),
                ("step", models.CharField(max_length=100)),
                ("source_type", models.CharField(blank=True, max_length=100)),
                ("tags", models.JSONField(default=list)),
                ("metadata", models.JSONField(default=dict)),
                ("annotations", models.JSONField(default=dict)),
                ("content_hash", models.BigIntegerField()),
                ("text_hash", models.BigIntegerField()),
                ("shape", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField()),
                ("changed_at", models.DateTimeField()),
                ("checked_at", models.DateTimeField()),
                ("removed_at", models.DateTimeField(null=True)),
                ("gone", models.BooleanField(default=False)),
                ("held", models.BooleanField(default=False)),
                ("removal_reason", models.TextField(blank=True)),
                ("etag", models.TextField(blank=True)),
                ("last_modified", models.TextField(blank=True)),
                ("recipe", models.BigIntegerField(default=0)),
                ("recheck_run", models.IntegerField(default=0)),
                ("recheck_gap", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Crawl",
            fields=[
                (
                    "step",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("run", models.IntegerField()),
                ("known", models.IntegerField()),
                ("began_at", models.DateTimeField()),
                ("fetching", models.BooleanField(default=True)),
                ("folders", models.JSONField(default=list)),
                ("starts_read", models.BooleanField(default=False)),
                ("wave", models.IntegerField(default=0)),
                ("offsite_links", models.IntegerField(default=0)),
                ("listings", models.IntegerField(default=0)),
                ("lookalikes", models.JSONField(default=dict)),
                ("faults", models.IntegerField(default=0)),
                ("settled", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="CrawlUrl",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("url", models.TextField(verbose_name="URL")),
                ("origin", models.CharField(max_length=300)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("page", "Page"),
                            ("start", "Start"),
                            ("recheck", "Recheck"),
                            ("sitemap", "Sitemap"),
                            ("feed", "Feed"),
                            ("robots", "Robots"),
                        ],
                        default="page",
                        max_length=7,
                    ),
                ),
                ("depth", models.IntegerField()),
                ("found_on", models.TextField(blank=True)),
                ("wave", models.IntegerField(default=0)),
                ("rank", models.BigIntegerField(default=0)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("stored", "Stored"),
                            ("unchanged", "Unchanged"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=9,
                    ),
                ),
                ("code", models.CharField(blank=True, max_length=30)),
                ("reason", models.TextField(blank=True)),
                ("status_code", models.IntegerField(null=True)),
                ("token", models.CharField(max_length=32, null=True)),
                ("not_before", models.DateTimeField(null=True)),
                ("notes", models.JSONField(null=True)),
            ],
            options={
                "verbose_name": "URL",
            },
        ),
        migrations.CreateModel(
            name="DocumentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("changed_at", models.DateTimeField()),
                ("replaced_at", models.DateTimeField()),
                ("replaced_by_job", models.BigIntegerField(db_index=True, null=True)),
                ("title", models.TextField(blank=True)),
                ("markdown", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("origin", models.CharField(max_length=300)),
                ("robots_read_at", models.DateTimeField(null=True)),
                ("crawl_delay", models.FloatField(default=0)),
                ("failure", models.TextField(blank=True)),
                ("failure_code", models.CharField(blank=True, max_length=30)),
                ("cookies", models.JSONField(default=dict)),
                ("robots", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("definition_id", models.CharField(max_length=100)),
                ("step", models.CharField(max_length=100)),
                ("runs", models.IntegerField(default=0)),
                ("keep_removed", models.BooleanField(default=False)),
                ("state", models.JSONField(default=dict)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("definition_id", "step"), name="one_collection_a_step"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Content",
            fields=[
                (
                    "document",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="crawler.document",
                    ),
                ),
                ("links", models.TextField(blank=True)),
                ("markdown", models.TextField(blank=True)),
            ],
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                fields=["definition_id", "text_hash"], name="crawler_doc_definit_322f36_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("removed_at", None)),
                fields=["changed_at"],
                name="document_changed",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("removed_at", None)),
                fields=["definition_id", "id"],
                name="document_site",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("removed_at", None)),
                fields=["source_type", "id"],
                name="document_source",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("removed_at__isnull", False)),
                fields=["removed_at"],
                name="document_removed",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("held", True)), fields=["definition_id"], name="document_held"
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(
                fields=("definition_id", "key_hash"), name="one_document_a_key"
            ),
        ),
        migrations.AddIndex(
            model_name="crawl",
            index=models.Index(
                condition=models.Q(("settled", False)), fields=["step"], name="crawl_unsettled"
            ),
        ),
        migrations.AddField(
            model_name="crawlurl",
            name="crawl",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="urls",
                to="crawler.crawl",
            ),
        ),
        migrations.AddField(
            model_name="documentversion",
            name="document",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="versions",
                to="crawler.document",
            ),
        ),
        migrations.AddField(
            model_name="site",
            name="crawl",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sites",
                to="crawler.crawl",
            ),
        ),
        migrations.AddIndex(
            model_name="crawlurl",
            index=models.Index(
                fields=["crawl", "outcome", "wave", "origin", "rank", "id"],
                name="crawler_cra_crawl_i_01bfff_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="crawlurl",
            index=models.Index(
                condition=models.Q(("token__isnull", False)), fields=["token"], name="url_claimed"
            ),
        ),
        migrations.AddIndex(
            model_name="crawlurl",
            index=models.Index(
                condition=models.Q(("code", "dead")), fields=["id"], name="url_dead"
            ),
        ),
        migrations.AddIndex(
            model_name="crawlurl",
            index=models.Index(
                condition=models.Q(("kind", "start")), fields=["crawl", "kind"], name="url_start"
            ),
        ),
        migrations.AddIndex(
            model_name="crawlurl",
            index=models.Index(
                condition=models.Q(("kind", "recheck")),
                fields=["crawl", "kind"],
                name="url_recheck",
            ),
        ),
        migrations.AddConstraint(
            model_name="crawlurl",
            constraint=models.UniqueConstraint(fields=("crawl", "key"), name="one_row_a_url"),
        ),
        migrations.AddConstraint(
            model_name="site",
            constraint=models.UniqueConstraint(fields=("crawl", "origin"), name="one_site_each"),
        ),
        migrations.RunPython(create_search, drop_search),
    ]
