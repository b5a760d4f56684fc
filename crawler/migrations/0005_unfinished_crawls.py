from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import Any
from urllib.request import Request

from django.db import migrations, models
from urllib3 import HTTPHeaderDict


def carry_over(apps: Any, schema_editor: Any) -> None:
    for crawl in apps.get_model("crawler", "Crawl").objects.select_related("step"):
        crawl.folders = {folder: number for number, folder in enumerate(crawl.folders)}
        crawl.urls.filter(outcome="failed", code="error_page").update(notes=None)
        # Rewrites that waited for the crawl's end are judged by other notes now: fetch them again.
        waiting = crawl.urls.filter(outcome="stored", code="rewritten")
        if count := waiting.update(outcome="pending", code="", status_code=None, notes=None):
            crawl.fetching = True
            crawl.step.progress["completed_urls"] -= count
            crawl.step.progress["pending_urls"] += count
        crawl.step.checkpoint = {}  # The closing keeps none.
        crawl.step.save(update_fields=["progress", "checkpoint"])
        crawl.save()
    sites = apps.get_model("crawler", "Site").objects
    for site in sites.filter(crawl__settled=False):
        site.cookies = _as_jar(site.origin, site.cookies)
        site.save(update_fields=["cookies"])
    sites.filter(crawl__settled=True).update(cookies=[])


def _as_jar(origin: str, values: dict[str, str]) -> list[dict[str, Any]]:
    """Cookies were names and values, for a whole origin."""
    headers = HTTPHeaderDict([("Set-Cookie", f"{k}={v}; Path=/") for k, v in values.items()])
    response: Any = SimpleNamespace(info=lambda: headers)
    cookies = CookieJar().make_cookies(response, Request(f"{origin}/"))
    return [{k: v for k, v in vars(cookie).items() if k != "_rest"} for cookie in cookies]


class Migration(migrations.Migration):
    dependencies = [("crawler", "0004_doubts")]

    operations = [
        migrations.AddField("site", "fetch_whole", models.BooleanField(default=False)),
        migrations.AlterField("crawl", "folders", models.JSONField(default=dict)),
        migrations.AlterField("site", "cookies", models.JSONField(default=list)),
        migrations.RunPython(carry_over),
    ]
