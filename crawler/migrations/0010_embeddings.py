import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawler", "0009_temporary_documents"),
    ]

    operations = [
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.BigIntegerField()),
                ("content_hash", models.BigIntegerField(null=True)),
                ("line", models.FloatField()),
                ("input_hash", models.BigIntegerField(db_index=True)),
                ("vector", models.BinaryField()),
                (
                    "document",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="crawler.document",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["document", "model", "content_hash", "line"],
                        name="crawler_emb_documen_737c79_idx",
                    )
                ],
            },
        ),
    ]
