import pytest

from tests.support.sites import page

QUICK = {"rate_limit": 0, "retry_attempts": 0}


@pytest.fixture
def docs(site):
    return site({"/": page("Home", "/fox", "/gone"), "/fox": page("Fox")})


def crawl(api, engine, url, **options):
    job_id = api.post("/api/jobs", {"start_urls": [url], **QUICK, **options}).json()["job_id"]
    engine.drain()
    return f"/api/jobs/{job_id}"


def preview(api, url):
    toml = f'start_urls = ["{url}"]\nrate_limit = 0'
    return api.post("/api/job-definitions/preview", toml, "text/plain").json()["urls"]


def test_a_token_cannot_reach_a_private_address(api, engine, docs):
    assert api.get(crawl(api, engine, docs.url)).json()["status"] == "failed"
    assert [row["outcome"] for row in preview(api, docs.url)] == ["failed"]
    assert docs.requests == []


def test_from_preview_to_results(api, engine, docs, configure):
    configure(private_networks=["127.0.0.1/32"])
    assert {row["title"] for row in preview(api, docs.url)} >= {"Home", "Fox"}
    assert api.get("/api/documents").json()["total_count"] == 0
    cookies = {"baseUrl": docs.url, "cookies": [{"name": "sid", "value": "1"}]}
    auth_id = api.post("/api/auth", cookies).json()["id"]
    job = crawl(api, engine, docs.url, auth_id=auth_id)
    assert docs.requests[-1].headers["Cookie"] == "sid=1"
    shown = api.get(job).json()
    assert (shown["status"], shown["document_count"]) == ("completed", 2)
    [gone] = api.get(f"{job}/urls?url={docs.url}/gone").json()["urls"]
    assert (gone["status_code"], gone["found_on"]) == (404, f"{docs.url}/")
    assert api.get("/api/search?q=fox").json()["results"][0]["url"] == f"{docs.url}/fox"

    docs.routes["/fox"] = page("Fox", text="It has moved to the woods.")
    again = crawl(api, engine, docs.url)
    assert {d["title"] for d in api.get(f"{again}/results").json()["results"]} == {"Home", "Fox"}
    [change] = api.get(f"{again}/changes").json()["changes"]
    assert "+It has moved to the woods." in change["diff"]
