from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawler", "0002_fetch_task_path"),
    ]

    operations = [
        migrations.AddField(
            model_name="content",
            name="anchors",
            field=models.JSONField(null=True),
        ),
    ]
