from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_pauses_and_completed_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="full",
            field=models.BooleanField(default=False),
        ),
    ]
