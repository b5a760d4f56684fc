from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def compare_earlier_changes(apps: Any, schema_editor: Any) -> None:
    """Has workers compare what the feed holds, except for each definition's earliest run in it."""
    changes = apps.get_model("crawler", "Change").objects.using(schema_editor.connection.alias)
    for definition_id, first in list(
        changes.values_list("definition_id").annotate(models.Min("job_id"))
    ):
        later = changes.filter(definition_id=definition_id).exclude(job_id=first, kind="added")
        later.update(to_compare=models.F("kind"))


class Migration(migrations.Migration):
    dependencies = [
        ("crawler", "0006_passage_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="Edit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("definition_id", models.CharField(max_length=100)),
                ("signature", models.BigIntegerField(db_index=True)),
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
                ("language", models.CharField(max_length=10)),
                ("terms", models.TextField()),
                ("title", models.TextField(blank=True)),
                ("summary", models.TextField(blank=True)),
                ("hunks", models.JSONField()),
            ],
        ),
        migrations.AddField(
            model_name="change",
            name="to_announce",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="to_compare",
            field=models.CharField(
                choices=[("added", "Added"), ("changed", "Changed"), ("removed", "Removed")],
                max_length=7,
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("to_compare__isnull", False)),
                fields=["id"],
                name="change_to_compare",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("to_announce", True)),
                fields=["definition_id", "job_id"],
                name="change_to_announce",
            ),
        ),
        migrations.AddField(
            model_name="edit",
            name="change",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="edits",
                to="crawler.change",
            ),
        ),
        migrations.AddField(
            model_name="edit",
            name="document",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="edits",
                to="crawler.document",
            ),
        ),
        migrations.RunPython(compare_earlier_changes, migrations.RunPython.noop),
    ]
