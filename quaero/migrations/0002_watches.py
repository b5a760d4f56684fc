from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("quaero", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="webhook",
            name="matching",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="For a watch: words that must all be in the added or removed lines.",
                max_length=500,
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="tag",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="For a watch: a tag that the document must have.",
                max_length=500,
            ),
        ),
    ]
