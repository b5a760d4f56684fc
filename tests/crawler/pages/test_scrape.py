import json

import pytest
from django.core.management import call_command

from crawler.models import Document
from crawler.pages.scrape import NotScraped, scrape, visitor_for
from tests.support.sites import page, redirect

pytestmark = pytest.mark.usefixtures("engine")


def test_the_command_prints_each_page_or_why_not_and_stores_nothing(site, capsys):
    def gated(seen):
        return page("Tea") if seen.headers["Cookie"] else redirect("/tea", **{"Set-Cookie": "a=1"})

    server = site({"/": redirect("/tea"), "/tea": gated, "/no": page("No")})
    server.routes["/robots.txt"] = "User-agent: *\nDisallow: /no"
    urls = [f"{server.url}{path}" for path in ("/no", "/", "/missing")]
    with pytest.raises(SystemExit, match="1"):
        call_command("scrape", *urls, "--json", "--delay", "0")
    out, err = capsys.readouterr()

    row = json.loads(out)
    assert (row["url"], row["title"]) == (f"{server.url}/tea", "Tea")
    assert row["content_markdown"] == "# Tea\n\nThis page is about Tea."
    assert "/no: Disallowed by robots.txt" in err and "/missing: HTTP 404" in err
    assert not Document.objects.exists()


def test_trust_does_not_follow_a_redirect(site):
    other = site({"/": page("Private")})
    url = site({"/": redirect(f"{other.url}/")}).url + "/"
    with pytest.raises(NotScraped, match="private address"):
        scrape(url, visitor_for([url], {"rate_limit": 0}, trusted=True))

    assert not other.requests
