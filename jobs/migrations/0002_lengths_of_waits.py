import datetime

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="host",
            name="blocked_for",
            field=models.FloatField(default=600),
        ),
        migrations.AddField(
            model_name="message",
            name="delay",
            field=models.DurationField(default=datetime.timedelta(days=1)),
        ),
    ]
