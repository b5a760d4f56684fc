from typing import Any

from django.db import migrations


def drop_fetch_tasks(apps: Any, schema_editor: Any) -> None:
    """Their messages name the function's former path. The tick queues new ones within a second."""
    messages = apps.get_model("jobs", "Message").objects.filter(
        label__startswith="crawler.frontier.task.run:"
    )
    tokens = list(messages.exclude(token=None).values_list("token", flat=True))
    apps.get_model("crawler", "CrawlUrl").objects.filter(token__in=tokens).update(token=None)
    apps.get_model("jobs", "HostLease").objects.filter(token__in=tokens).delete()
    messages.delete()


class Migration(migrations.Migration):
    dependencies = [("crawler", "0001_initial"), ("jobs", "0001_initial")]

    operations = [migrations.RunPython(drop_fetch_tasks)]
