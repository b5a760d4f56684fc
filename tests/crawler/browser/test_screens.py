"""Rendering, as the dashboard and the API show it."""

from jobs.models import Job
from tests.support.apps import app


def test_the_form_sets_render_and_the_record_shows_it(engine, site, admin_client, api):
    url = site({"/": app("show('Here')")}).url
    admin_client.post("/crawl", {"start_urls": url, "render": "always", "rate_limit": "0s"})
    engine.drain()
    job = Job.objects.get(parent=None)

    assert job.snapshot["steps"][0]["config"]["render"] == "always"
    assert ">Rendered<" in admin_client.get(f"/jobs/{job.pk}/urls").text
    assert api.get(f"/api/jobs/{job.pk}/urls").json()["urls"][0]["rendered"] is True
