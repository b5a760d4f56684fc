import pytest

from crawler.extract import extract
from tests.support.files import read
from tests.support.rendering import URL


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


def test_llms_txt_is_markdown():
    text = "# Acme\n\n- [Auth](/auth.md): tokens\n- [Sets](<a b.md>), [C](c_(d)), <http://b.test/>"
    page = read("llms.txt", text, "text/plain")
    assert (page.title, page.markdown) == ("Acme", text)
    here = "http://a.test/docs"
    assert page.links == [
        "http://a.test/auth.md", f"{here}/a%20b.md", f"{here}/c_(d)", "http://b.test/"
    ]  # fmt: skip


def test_mdx_loses_its_imports_but_not_those_in_code():
    kept = '# Buttons\n\n<Card href="/cards" />\n\n````md\n```\n\nimport Y from "y"\n````'
    page = read("page.mdx", f"---\ntitle: Buttons\n---\nimport {{\n X }} from './x'\n\n{kept}")
    assert (page.title, page.markdown, page.links) == ("Buttons", kept, ["http://a.test/cards"])


@pytest.mark.parametrize(
    ("front", "fields"),
    [
        ("---\nowner: Ops\nseverity: 1.10\nland: NO\n---", "owner=Ops severity=1.10 land=NO"),
        ("---\ntags:\n- a\n- b\nseo: {index: false}\n---", "tags=a, b seo.index=false"),
        ('+++\nowner = "Ops"\ndraft = false\n+++', "owner=Ops draft=false"),
        ("---\nowner: Step 1: ask\n---", "owner=Step 1: ask"),
        ("---\nfeeds: x\ncanonical_url: http://b.test/\ncontent_type: y\n---", ""),
        ("---\nopenapi: 3.1.0\ninfo: a\n---", "openapi=3.1.0 info=a"),
    ],
)
def test_front_matter_becomes_metadata(front, fields):
    page = read("a.md", f"{front}\nText")
    assert (page.markdown, page.metadata.pop("content_type")) == ("Text", "text/markdown")
    assert " ".join(f"{key}={value}" for key, value in page.metadata.items()) == fields


def test_text_between_two_rules_is_not_front_matter():
    assert read("a.md", "---\nSome words\n---\nMore").markdown == "---\nSome words\n---\nMore"
