import json

import pytest

from crawler.extract import MAX_BYTES, Unreadable, extract
from tests.support.installs import Install
from tests.support.rendering import URL, markdown_of


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        (b'<meta charset="gbk"><p>\xbc\xf2\xcc\xe5', "text/html", "简体"),
        ("<p>café".encode(), "text/html", "café"),
        (b'<meta charset="utf-8"><p>caf\xe9 \x80', "text/html; charset=iso-8859-1", "café €"),
        ("<p>café".encode("utf-16"), "text/html; charset=utf-8", "café"),
        ('<?xml version="1.0" encoding="latin1"?><html><p>café'.encode("latin-1"), "", "café"),
        (b"<p>a\0b", "text/html", "ab"),
    ],
)
def test_bytes_are_read_as_a_browser_would(body, content_type, text):
    assert extract(body, URL, content_type).markdown == text


def pdf(text):
    stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length {len(stream)}>> stream
{stream}
endstream endobj
5 0 obj <</Title(Tides)/CreationDate(D:20260501120000)>> endobj
trailer <</Root 1 0 R/Info 5 0 R>>""".encode()


def test_a_pdf_is_read_whatever_its_label():
    page = extract(pdf("High *water*"), URL, "text/html")
    assert (page.title, page.markdown) == ("Tides", "High \\*water\\*")
    assert page.metadata == {"published": "2026-05-01", "content_type": "application/pdf"}


def test_plain_text_keeps_its_lines_and_columns():
    page = extract(b"Notes\r\n\r\n  # one\r\n  two\r\n\r\na   b\r\n c\r\n", URL, "text/plain")
    assert page.title == "Notes"
    assert page.markdown == "Notes\n\n\\# one  \ntwo\n\n```\na   b\n c\n```"


def test_markdown_is_kept_as_written():
    text = "```\n# comment [x](no)\n```\n\n# Guide\n\n[Next](next.md#top) [b]\n\n[b]: /b"
    body = f'---\nauthor: "The Desk"\n---\n{text}\n'.replace("\n", "\r\n").encode("utf-8-sig")
    page = extract(body, "http://a.test/docs/a.md", "text/plain")
    assert (page.title, page.markdown, page.metadata["author"]) == ("Guide", text, "The Desk")
    assert page.links == ["http://a.test/docs/next.md", "http://a.test/b"]


REFUSED = {
    "binary data": (bytes(range(256)) * 4, "text/html"),
    "Not a document": (b"{}", "application/json"),
    "not one": (b"Sorry", "application/pdf"),
    "damaged": (b"%PDF-1.4 and no more", ""),
    "no text": (pdf(""), ""),
    "more than 2,048 deep": (b"<div>" * 3000 + b"Text", "text/html"),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_be_read_is_refused_with_the_reason(reason):
    body, content_type = REFUSED[reason]
    with pytest.raises(Unreadable, match=reason):
        extract(body, URL, content_type)


def test_a_page_past_the_size_limit_is_refused():
    with pytest.raises(Unreadable, match="larger than 50 MB"):
        extract(b" " * (MAX_BYTES + 1), URL, "text/html")


@pytest.mark.parametrize(
    "opening", ["<div>", "<ul><li>", "<blockquote>", "<b><i>", "<table><tr><th>h<tr><td>"]
)
def test_deep_pages_keep_all_their_text(opening):
    assert markdown_of(f"{opening}word " * 600).count("word") == 600


def test_the_command_needs_no_data_folder_and_outlasts_a_bad_file(tmp_path):
    saved, install = tmp_path / "saved #1.html", Install(tmp_path / "data")
    saved.write_text('<title>T</title><p><a href="b.html">Next</a><p class="ad">Buy')
    done = install.run("extract", "--json", tmp_path / "missing.html", saved, status=2)
    assert done.stderr == f"{tmp_path}/missing.html: No such file or directory\n"
    assert json.loads(done.stdout) == {
        "file": str(saved),
        "title": "T",
        "content_markdown": "[Next](b.html)\n\nBuy",
        "metadata": {"content_type": "text/html"},
    }
    done = install.run("extract", saved, "--url", URL, "--exclude-selector", ".ad")
    assert done.stdout.strip() == "[Next](http://a.test/a/b/b.html)"
    saved.write_text("<p>café", encoding="utf-8")
    assert install.run("extract", saved, PYTHONIOENCODING="ascii").stdout.strip() == "café"
    assert not install.folder.exists()


@pytest.mark.parametrize(
    ("body", "text"), [(b"\xef\xbb\xbf<p>caf\xc3\xa9", "café"), (b"<p>a\xffb c", "a\ufffdb c")]
)
def test_utf8_loses_its_byte_order_mark_and_survives_a_bad_byte(body, text):
    assert extract(body, "http://a.test/", "text/html; charset=utf-8").markdown == text
