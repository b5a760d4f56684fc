import pytest

from crawler.extract import Unreadable
from tests.support.files import read, rezipped
from tests.support.rendering import render

VALVES = """| Valve | Size | Checked |
| --- | --- | --- |
| Intake | 40 mm | May |
| Bypass |  | June |"""


@pytest.mark.parametrize("name", ["handbook.docx", "handbook.odt", "handbook.epub"])
def test_a_text_document_has_its_title_links_and_tables(name):
    page = read(name)
    assert (page.title, page.metadata["author"]) == ("Pump handbook", "Harbour Office")
    assert page.links == ["http://a.test/guide"]
    assert "Type <name> and *stars* as in the guide" in render(page.markdown).text_content()
    assert VALVES in page.markdown and "circular" not in page.markdown


@pytest.mark.parametrize("name", ["handbook.docx", "handbook.odt"])
def test_a_text_document_has_its_headings_and_lists(name):
    markdown = read(name).markdown
    assert markdown.startswith("# Pumps\n")
    assert "## Starting\n\n1. Open the intake\n2. Press the green button" in markdown
    assert markdown.endswith("## Stopping\n\n- Close the intake\n- Drain the casing")


@pytest.mark.parametrize("name", ["talk.pptx", "talk.odp"])
def test_each_slide_is_a_section_with_its_notes(name):
    page = read(name)
    assert page.title == "Dredging plan"  # Not "PowerPoint Presentation".
    assert page.markdown == (
        "## Dredging plan\n\n- Survey the channel\n- Hire the barge\n\n> Mention the permit.\n\n"
        f"## Slide 2\n\nA slide with no title\n\n## Valves\n\n{VALVES}"
    )


@pytest.mark.parametrize(
    ("name", "member", "word"),
    [
        ("handbook.docx", "word/document.xml", b"Pumps"),
        ("handbook.docx", "docProps/core.xml", b"Pump handbook"),
        ("talk.pptx", "ppt/slides/slide1.xml", b"Dredging"),
        ("fees.ods", "content.xml", b"Berth"),
        ("fees-libreoffice.xlsx", "xl/sharedStrings.xml", b"Berth"),
    ],
)
def test_a_reference_inside_a_file_is_not_opened(tmp_path, name, member, word):
    (tmp_path / "other").write_text("from the disk")
    entity = f'?><!DOCTYPE x [<!ENTITY other SYSTEM "{(tmp_path / "other").as_uri()}">]>'.encode()
    body = rezipped(
        name, member, lambda xml: xml.replace(b"?>", entity, 1).replace(word, b"&other;")
    )
    try:
        result = read(name, body)
    except Unreadable as error:
        result = error
    assert "from the disk" not in repr(result)
