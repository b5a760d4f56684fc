from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("quaero", "0002_watches"),
    ]

    operations = [
        migrations.CreateModel(
            name="PageRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=10)),
                ("body", models.TextField()),
                ("deadline", models.DateTimeField()),
                ("status", models.IntegerField(null=True)),
                ("reply", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="token",
            name="definitions",
            field=models.JSONField(default=list),
        ),
    ]
