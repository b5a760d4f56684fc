from typing import Any

from django.db import migrations, models


def note_completed_runs(apps: Any, schema_editor: Any) -> None:
    """A source that has run counts, unless all of its runs are on record and none completed."""
    runs = apps.get_model("jobs", "Job").objects.filter(parent=None, run_number__gt=0)
    for source in apps.get_model("jobs", "Source").objects.filter(run_count__gt=0):
        others = runs.filter(definition_id=source.definition_id).exclude(status="completed")
        source.has_completed_run = others.count() < source.run_count
        source.save(update_fields=["has_completed_run"])


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_lengths_of_waits"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="paused_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="paused_seconds",
            field=models.FloatField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="source",
            name="has_completed_run",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.RunPython(note_completed_runs, migrations.RunPython.noop),
    ]
