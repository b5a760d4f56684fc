import io
import json
import zipfile

import pytest
from lxml import html

from crawler.documents import removals, store
from crawler.models import Document
from quaero.dashboard import markdown
from tests.support.documents import hold, write
from tests.support.pages import press, text_of
from tests.support.sites import page

pytestmark = pytest.mark.usefixtures("db")
CONTROL = "/documents/control"


def current():
    return sorted(Document.objects.current().values_list("title", flat=True))


def shown(client, text):
    reply = client.get(f"/documents/{write('shown', text).pk}/")
    return html.fromstring(reply.text).get_element_by_id("text")


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("q=red+fox", "fox hen"),
        ("q=red+AND+fle", "hen"),
        ('q="red+fox"', "fox"),
        ("q=red+-hen", "fox"),
        ("q=red&tag=birds", "hen"),
        ("q=red&definition=docs", "fox"),
        ("tag=birds", "hen"),
    ],
)
def test_searching_and_filtering(admin_client, query, titles):
    write("fox", "A red fox.")
    write("hen", "The red hen fled the fox.", definition="farm", tags=["birds"])
    found = text_of(admin_client.get(f"/documents/?{query}"), ".hits a, td .name")
    assert sorted(found.split()) == titles.split()


@pytest.mark.parametrize(
    ("path", "column"), [("/documents/", "changed_at"), ("/documents/removed", "removed_at")]
)
def test_documents_of_one_moment_are_each_on_one_page(admin_client, path, column):
    written = [write(f"page{number}", "Text") for number in range(120)]
    Document.objects.update(**{column: written[0].changed_at})
    pages = [admin_client.get(path, {"page": number}).context["page"] for number in (1, 2, 3)]
    assert [document for page in pages for document in page] == written[::-1]


def test_titles_and_snippets_stay_text(admin_client):
    write("a", "fox <img src=x>", "<b>fox</b>")
    reply = admin_client.get("/documents/?q=fox")
    assert "&lt;b&gt;<mark>fox</mark>&lt;/b&gt;" in reply.text and "<img src=x" not in reply.text


def test_the_reader_runs_nothing_and_loads_nothing(admin_client):
    text = shown(
        admin_client,
        '<script>alert(1)</script>\n\n<div hx-post="/jobs/bulk" id="poll">x</div>\n\n'
        "![a map](https://elsewhere.example/map.png) [run](javascript:alert(1)) [in](/signout)",
    )
    assert {element.tag for element in text.iterdescendants()} == {"p", "a"}
    assert text.xpath(".//@href") == [
        "https://elsewhere.example/map.png",
        "https://example.com/signout",
    ]
    assert "<script>alert(1)</script>" in text.text_content()


def test_the_reader_shows_tables_and_links_to_stored_copies(admin_client):
    other = write("other", "Text")
    cell = '1<br>2<sup>3</sup><ol start="4"><li>5</li></ol>'
    text = shown(admin_client, f"| A |\n|--:|\n| {cell} |\n\n[next]({other.url}#part)")
    assert [element.tag for element in text.xpath(".//td//*")] == ["br", "sup", "ol", "li"]
    assert text.xpath(".//ol/@start") == ["4"] and not text.xpath(".//@style")
    assert text.xpath(".//@href") == [f"/documents/{other.pk}/#part"]


def test_repeated_references_do_not_swell_the_page(admin_client):
    reference = f'[a]: https://example.com/{"x" * 15_000} "{"y" * 5000}"'
    document = write("swollen", f"{reference}\n\n" + "[a] " * 2000)
    assert len(admin_client.get(f"/documents/{document.pk}/").content) < 1_000_000


def test_a_long_document_is_cut_between_blocks_and_loses_nothing():
    text = ("Some words.\n\n```\n" + "code\n\nmore\n" * 300 + "```\n\n") * 50
    parts = [part.markdown for part in markdown.parts(write("long", text))]
    assert len(parts) > 2 and "".join(parts) == text
    assert all(part.count("```") % 2 == 0 for part in parts)


@pytest.mark.parametrize("unit", ["[", "[[a]", "*a_"])
def test_a_mass_of_markup_comes_in_small_parts(unit):
    text = unit * (160_000 // len(unit))
    parts = [part.markdown for part in markdown.parts(write("brackets", text))]
    assert "".join(parts) == text and max(map(len, parts)) == markdown.PART


def test_the_reader_shows_a_summary_without_its_fingerprint(admin_client):
    document = write("fox", "A red fox.")
    store.annotate(document, {"summary": "Foxes.", "summary_of": "0f0f", "keywords_of": "0f0f"})
    details = text_of(admin_client.get(f"/documents/{document.pk}/"), "aside")
    assert "Summary Foxes." in details and "0f0f" not in details


def test_a_page_past_the_last_hit_shows_the_last_hits(admin_client):
    write("fox", "A red fox.")
    assert text_of(admin_client.get("/documents/?q=fox&page=2"), ".hits a") == "fox"


def test_exports_keep_to_the_filters(admin_client):
    write("fox", "A red fox.", "=1+1")
    write("hen", "A red hen.", definition="farm")

    def export(format):
        return admin_client.get(f"/documents/export?definition=docs&format={format}").getvalue()

    assert json.loads(export("jsonl"))["content_markdown"] == "A red fox."
    assert b"'=1+1" in export("csv")
    assert len(zipfile.ZipFile(io.BytesIO(export("zip"))).namelist()) == 1
    assert admin_client.get("/documents/export?format=doc").status_code == 400


def test_deleting_and_restoring(admin_client):
    fox, _, _ = write("fox", "a"), write("owl", "b"), write("hen", "c", definition="farm")
    assert "Tick at least one" in text_of(press(admin_client, CONTROL, "delete"))
    press(admin_client, CONTROL, "delete", id=fox.pk)
    assert "deleted by hand" in text_of(admin_client.get("/documents/removed"))
    press(admin_client, f"{CONTROL}?all=1&definition=docs", "delete")
    assert current() == ["hen"]
    press(admin_client, CONTROL, "restore", id=fox.pk)
    assert current() == ["fox", "hen"]


@pytest.mark.parametrize(("verb", "left"), [("confirm", ["hen"]), ("keep", ["fox", "hen"])])
def test_held_removals_are_settled_a_definition_at_a_time(admin_client, verb, left):
    fox, hen = write("fox", "a"), write("hen", "b", definition="farm")
    hold(fox, hen)
    assert "1 document held" in text_of(admin_client.get("/"), "#attention")
    assert "HTTP 404" in text_of(admin_client.get("/documents/held"))

    press(admin_client, CONTROL, verb)
    press(admin_client, CONTROL, verb, definition="docs")
    assert (current(), list(removals.held())) == (left, [hen])


def test_diffs_by_job_and_by_document(admin_client, engine, manual):
    engine.crawl(manual.url)
    manual.routes["/foxes"] = page("Foxes", text="The red fox hunts at dawn.")
    job, foxes = engine.crawl(manual.url), Document.objects.get(title="Foxes")
    for path in (f"/jobs/{job.pk}/changes", f"/documents/{foxes.pk}/versions"):
        reply = admin_client.get(path)
        assert (text_of(reply, "del mark"), text_of(reply, "ins mark")) == ("dusk", "dawn")


def test_relative_links_in_a_markdown_file_lead_to_copies_or_to_the_site(admin_client):
    other = write("other", "More.")
    text = shown(admin_client, "[a](other#part) [b](/elsewhere.md) [c](javascript:x)")
    elsewhere = other.url.replace("other", "elsewhere.md")
    assert text.xpath(".//@href") == [f"/documents/{other.pk}/#part", elsewhere]
