import io
import json

import pytest
from django.core.management import call_command

from crawler.extract import MAX_BYTES, NotADocument, Unreadable, extract, file_name, is_readable
from tests.support.files import SAMPLES, pdf, read, sample, text_at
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


def test_a_pdf_is_read_whatever_its_label():
    info = "/Title(Tides)/CreationDate(D:20260501120000)"
    page = extract(pdf(text_at(72, 600, "High *water*"), info=info), URL, "text/html")
    assert (page.title, page.markdown) == ("Tides", "High \\*water\\*")
    assert page.metadata == {"published": "2026-05-01", "content_type": "application/pdf"}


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


def test_the_command_reads_standard_input(monkeypatch, capsys):
    def piped(body, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(body)))
        call_command("extract", *arguments)
        return capsys.readouterr().out

    assert piped(b"<p>One</p>").strip() == "One"
    assert piped(sample("handbook.docx"), "-").startswith("# Pumps")
    assert piped(b"a;b\n1;2", "--content-type", "text/csv").startswith("| a | b |")
    assert piped(b"a;b\n1;2", "--url", "http://a.test/x.csv").startswith("| a | b |")


@pytest.mark.parametrize(
    ("body", "text"), [(b"\xef\xbb\xbf<p>caf\xc3\xa9", "café"), (b"<p>a\xffb c", "a\ufffdb c")]
)
def test_utf8_loses_its_byte_order_mark_and_survives_a_bad_byte(body, text):
    assert extract(body, "http://a.test/", "text/html; charset=utf-8").markdown == text


BINARY = [f"handbook.{end}" for end in ("docx", "odt", "epub", "pdf")]
BINARY += ["talk.pptx", "talk.odp", "fees.xlsx", "fees.ods"]


@pytest.mark.parametrize("name", BINARY)
def test_content_decides_the_format_over_label_and_name(name):
    assert read("x.html", sample(name), "text/html").markdown == read(name).markdown


@pytest.mark.parametrize("name", BINARY)
def test_a_file_that_is_cut_off_says_so(name):
    with pytest.raises(Unreadable, match="cut off"):
        read(name, sample(name)[: (SAMPLES / name).stat().st_size // 2])


@pytest.mark.parametrize("name", ["locked.pdf", "locked.xlsx"])
def test_an_encrypted_file_says_so(name):
    with pytest.raises(Unreadable, match="needs a password"):
        read(name)


@pytest.mark.parametrize(
    ("content_type", "disposition", "readable"),
    [
        ("application/force-download", "", True),
        ("application/x-whatever", 'attachment; filename="a b.PDF"', True),
        ("application/zip", "attachment; filename*=UTF-8''caf%C3%A9.docx", True),
        ("application/vnd.ms-excel", "attachment; filename=a.csv", True),
        ("application/yaml", "", True),
        ("application/zip", "attachment; filename=a.zip", False),
        ("image/png", "inline; filename=thumbnail-of-a.pdf", False),
        ("application/xml", "inline; filename=feed.html", False),
    ],
)
def test_which_responses_are_worth_downloading(content_type, disposition, readable):
    assert is_readable(content_type, file_name("http://a.test/get?id=1", disposition)) == readable


@pytest.mark.parametrize(
    ("name", "body", "content_type"),
    [
        ("data.json", '{"a": 1}', "text/plain"),
        ("data", '{"dependencies": {"openapi": "3.0.0"}}', "application/json"),
        ("data.yaml", "a: 1", "application/yaml"),
        ("data", bytes(range(256)), "application/force-download"),
    ],
)
def test_other_data_is_no_document(name, body, content_type):
    with pytest.raises(NotADocument):
        read(name, body, content_type)


def test_a_web_page_at_a_files_address_is_a_web_page():
    assert read("a.docx", "<!doctype html><p>Sign in", "text/plain").markdown == "Sign in"


@pytest.mark.parametrize(
    ("name", "body"), [("a.html", "<p>a&#2;b\x7fc"), ("a.md", "a\x02b\x7fc"), ("a.txt", "a\x1bbc")]
)
def test_no_document_holds_control_characters(name, body):
    assert read(name, body).markdown == "abc"
