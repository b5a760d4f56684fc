from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("crawler", "0007_edits")]

    operations = [
        migrations.AddField(
            model_name="crawlurl",
            name="rendered",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
