"""Screens say so when a filter or a cleanup hides something."""

from django.urls import reverse

from crawler.documents import removals
from crawler.models import Document, DocumentVersion
from jobs import lifecycle
from tests.support.documents import write
from tests.support.pages import text_of
from tests.support.sites import page


def test_the_removed_screen_shows_its_filter(admin_client):
    removals.delete(Document.objects.filter(pk=write("fox", "A red fox.").pk))
    said = text_of(admin_client.get("/documents/removed?definition=other"))

    assert "Only those of other are shown. Show all No removed documents match" in said
    assert text_of(admin_client.get("/documents/removed"), "#filter") == ""


def test_a_pruned_version_and_a_deleted_job_are_explained(admin_client, engine, site):
    server = site({"/": page("Home")})
    engine.crawl(server.url)
    server.routes["/"] = page("Home", text="It has news.")
    job = engine.crawl(server.url)
    DocumentVersion.objects.all().delete()
    assert "no longer kept" in text_of(admin_client.get(f"/jobs/{job.pk}/changes"))

    path = f"/documents/{Document.objects.get().pk}/"
    assert text_of(admin_client.get(path), f"a[href='/jobs/{job.pk}/changes']") == f"job {job.pk}"
    lifecycle.delete(job)
    assert f"job {job.pk}, since deleted" in text_of(admin_client.get(path))


def test_accepted_removals_are_changes_of_the_job_that_found_them(admin_client, engine, site):
    server = site({"/": page("Home", "a", "b"), "/a": page("A"), "/b": page("B")})
    engine.crawl(server.url, keep_removed=True)
    del server.routes["/a"], server.routes["/b"]
    job = engine.crawl(server.url, keep_removed=True)
    form = {"verb": "confirm", "definition": "test"}
    answer = admin_client.post(reverse("documents-control"), form, follow=True)
    said = text_of(admin_client.get(f"/jobs/{job.pk}/changes"))

    assert "Marked 2 documents gone." in text_of(answer)
    assert said.count("Its page is gone, and the document is kept: HTTP 404") == 2
