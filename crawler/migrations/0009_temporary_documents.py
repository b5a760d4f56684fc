import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawler", "0008_rendered_urls"),
        ("jobs", "0004_job_full"),
    ]

    operations = [
        migrations.CreateModel(
            name="TemporaryDocument",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_hash", models.BigIntegerField()),
                ("text_hash", models.BigIntegerField()),
                ("url", models.TextField(verbose_name="URL")),
                ("title", models.TextField(blank=True)),
                ("metadata", models.JSONField(default=dict)),
                ("links", models.JSONField(default=list)),
                ("markdown", models.TextField(blank=True)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["job", "id"], name="crawler_tem_job_id_dbeee9_idx"),
                    models.Index(fields=["job", "text_hash"], name="crawler_tem_job_id_914d12_idx"),
                ],
            },
        ),
    ]
