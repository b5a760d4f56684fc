import pytest
from lxml import html

from quaero.dashboard import markdown
from tests.support.documents import write

pytestmark = pytest.mark.usefixtures("db")


def tree(client, path):
    reply = client.get(path)
    assert reply.status_code == 200
    return html.fromstring(reply.content)


def test_a_hit_opens_at_its_passage_with_the_words_marked(admin_client):
    filler = "Some words.\n\n" * 3000
    document = write("a", f"## Start\n\n{filler}## Main\n\nTwo `<foxes>` & a hen")
    [link] = tree(admin_client, "/documents/?q=fox").xpath("//ol//a/@href")
    assert link.endswith("#passage")
    page = tree(admin_client, link)
    assert page.get_element_by_id("passage").getparent().text_content() == "Main"
    assert page.xpath("//article//mark/text()") == ["foxes"]
    assert "Two <foxes> & a hen" in page.text_content()
    assert page.xpath("//nav[@aria-label='Outline']/a/@href") == ["#start", "#main-"]
    assert tree(admin_client, f"/documents/{document.pk}/?at=main-").xpath("//*[@id='main-']")


@pytest.mark.parametrize(
    ("opening", "line", "path"),
    [
        ("| a | b |\n| --- | --- |\n", "| some | cell |\n", "//tbody/tr"),
        ("```\n", "# x\n", "//pre"),
    ],
)
def test_a_long_table_or_listing_goes_on_in_the_next_part(
    admin_client, monkeypatch, opening, line, path
):
    monkeypatch.setattr(markdown, "PART", 100)
    document = write("a", opening + line * 200)
    page = tree(admin_client, f"/documents/{document.pk}/?page=2")
    assert page.xpath(f"//article{path}") and not page.xpath("//article//p | //article//h1")


def test_a_linked_image_leads_where_its_link_does(admin_client):
    document = write("a", "[![Logo](https://a.test/logo.png)](https://a.test/home)")
    page = tree(admin_client, f"/documents/{document.pk}/")
    assert page.xpath("//article//a/@href") == ["https://a.test/home"]


def test_the_list_exports_what_it_shows_and_offers_documents_tags(admin_client):
    write("a", "fox", tags=["wild"])
    write("b", "hen")
    page = tree(admin_client, "/documents/?q=fox")
    export = admin_client.get(page.xpath("//a[.='JSON Lines']/@href")[0])
    assert len(export.getvalue().splitlines()) == 1
    assert page.xpath("//datalist/option/@value") == ["wild"]
    assert page.xpath("//option[@value='docs']/text()") == ["example.com (deleted)"]
    assert "Delete all" not in tree(admin_client, "/documents/?tag=+").text_content()
