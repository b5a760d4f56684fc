from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def doubt_held_documents(apps: Any, schema_editor: Any) -> None:
    """Documents were held only for being gone in too great a number."""
    doubt = apps.get_model("crawler", "Doubt")
    held = apps.get_model("crawler", "Document").objects.filter(held=True)
    doubts = (doubt(pk=pk, runs=1, hold="many") for pk in held.values_list("pk", flat=True))
    doubt.objects.bulk_create(doubts, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [
        ("crawler", "0003_content_anchors"),
    ]

    operations = [
        migrations.CreateModel(
            name="Doubt",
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
                ("runs", models.IntegerField(default=0)),
                ("missing_runs", models.IntegerField(default=0)),
                ("job_id", models.BigIntegerField(null=True)),
                (
                    "hold",
                    models.CharField(
                        blank=True,
                        choices=[("site", "Site"), ("page", "Page"), ("many", "Many")],
                        max_length=4,
                    ),
                ),
                ("draft", models.JSONField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="collection",
            name="peak",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="content",
            name="varying_links",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="document",
            name="verified_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.RunPython(doubt_held_documents),
    ]
