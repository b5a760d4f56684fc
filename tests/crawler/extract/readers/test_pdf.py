import pytest

from crawler.extract import NoText
from crawler.extract.readers.file import File
from crawler.extract.readers.pdf import reader
from crawler.extract.readers.pdf.text_layer import TextLayer
from tests.support.files import pdf, read, sample, text_at
from tests.support.rendering import render


def lines_at(y, *lines, x=72):
    return "".join(text_at(x, y - 14 * n, line) for n, line in enumerate(lines))


def test_a_pdf_from_libreoffice_keeps_its_structure_without_its_running_header():
    word = read("handbook.docx").markdown.replace("[guide](http://a.test/guide)", "guide")
    assert render(read("handbook.pdf").markdown).text_content() == render(word).text_content()
    assert "## Valves\n" in read("handbook.pdf").markdown


def test_a_paper_from_tex():
    page = read("paper.pdf")
    assert page.title == "Tide gauges"  # Not "Microsoft Word - Document1".
    assert "circular" not in page.markdown and "|" not in page.markdown
    assert "regular maintenance in winter" in page.markdown
    assert "are well-known abroad too. Write \\<port> in" in page.markdown
    assert "```\ngauge --reset *\n  gauge --zero <port>\n```\n\nThen wait" in page.markdown
    places = [page.markdown.index(word) for word in ("first", "second", "third", "fifth", "sixth")]
    assert places == sorted(places)


def test_each_page_with_text_has_an_anchor():
    page = read(
        "a.pdf", pdf(text_at(72, 600, "One") + text_at(72, 500, "Two"), "", lines_at(600, "Three"))
    )
    lines = page.markdown.split("\n")
    assert [(lines[line], name) for line, name in page.anchors] == [
        ("One", "page=1"),
        ("Three", "page=3"),
    ]


def test_columns_painted_row_by_row_are_read_left_then_right():
    left = [f"the pier was built from oak piles in stage {n} and" for n in "abcdef"]
    right = [f"the light was kept burning in winter {n} by a family" for n in "abcdef"]
    rows = enumerate(zip(left, right, strict=True))
    drawn = "".join(
        lines_at(600 - 14 * n, a) + lines_at(600 - 14 * n, b, x=330) for n, (a, b) in rows
    )
    assert read("a.pdf", pdf(drawn)).markdown.split() == " ".join(left + right).split()


def test_headers_that_change_with_the_chapter_go_and_repeated_text_stays():
    def drawn(number, chapter):
        header = text_at(72, 750, f"On {chapter}", 9) + text_at(520, 750, number + 6, 9)
        heading = text_at(72, 700, f"Step {number}", 18)
        footer = text_at(280, 40, f"Page {number} of 4", 9)
        return header + heading + lines_at(670, "Check the moorings", "before you leave.") + footer

    chapters = enumerate(["ropes", "knots", "sails", "flags"], 1)
    markdown = read("a.pdf", pdf(*(drawn(*each) for each in chapters))).markdown
    step = "Step {}\n\nCheck the moorings before you leave."
    assert markdown.replace("# ", "") == "\n\n".join(map(step.format, range(1, 5)))


def test_text_that_looks_like_markup_stays_text():
    lines = ["[a](b) <b>c</b> *d* &amp;", "# e", "> f"]
    drawn = "".join(text_at(72, 600 - 50 * n, line) for n, line in enumerate(lines))
    assert render(read("a.pdf", pdf(drawn)).markdown).text_content().strip().split("\n") == lines


def test_lines_that_the_layout_lost_are_restored_from_the_text_layer():
    layer = TextLayer(["Circular 7\r\nLost *above*\r\nKept text\r\nLost be\x02low"])
    mended = layer.mend(0, "# Kept text", left_out="Circular 7")
    assert mended == "Lost \\*above\\*\n\n# Kept text\n\nLost below"


def test_the_text_layer_alone_has_whole_words_and_anchors():
    page = reader.read_text_layer(File(sample("paper.pdf"), "", "", ""))
    assert "regular maintenance" in page.markdown and len(page.anchors) == 3


def test_a_scan_has_no_text():
    with pytest.raises(NoText, match="may be a scan"):
        read("a.pdf", pdf("0 0 99 99 re f"))


@pytest.mark.parametrize(("y", "size"), [(720, 11), (745, 12)])
def test_a_first_line_that_happens_to_count_the_pages_stays(y, size):
    body = lines_at(600, "Tie the boat to the nearest ring on the quay.")
    pages = (text_at(72, y, f"Exercise {number}", size) + body for number in range(1, 5))
    assert read("a.pdf", pdf(*pages)).markdown.count("Exercise") == 4
