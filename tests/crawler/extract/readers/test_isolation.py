import subprocess
import sys
import zlib

import psutil
import pytest

from crawler.extract import Unreadable
from crawler.extract.readers import isolation
from crawler.extract.readers.file import File, OverLimit
from tests.support.files import pdf, read, rezipped
from tests.support.waiting import wait_until

STUCK = "tests.support.stuck_readers"


def inflating_pdf():
    deflate = zlib.compressobj()
    first, piece = (deflate.compress(b" " * 10**6) + deflate.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return pdf(first + piece * 1000)


def long_sheet():
    rows = b'<row><c t="n"><v>1</v></c></row>' * 1_000_000 + b"</sheetData>"
    return rezipped(
        "fees.xlsx", "xl/worksheets/sheet1.xml", lambda x: x.replace(b"</sheetData>", rows)
    )


def repeated_rows():
    row = b"<table:table-row "
    return rezipped(
        "fees.ods",
        "content.xml",
        lambda x: x.replace(row, row + b'table:number-rows-repeated="999999" ', 1),
    )


def zip_bomb():
    return rezipped("handbook.docx", "word/document.xml", lambda xml: xml + b" " * 101 * 10**6)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (inflating_pdf, "more than 180 MB of memory"),
        (long_sheet, "more than 200,000 rows"),
        (repeated_rows, "more than 200,000 rows"),
        (zip_bomb, "unpacks to more than 100 MB"),
    ],
)
def test_a_file_past_a_limit_fails_alone(make, reason):
    with pytest.raises(Unreadable, match=reason):
        read("file", make())
    assert read("a.csv", "a,b").markdown.startswith("| a | b |")


@pytest.mark.parametrize(
    ("function", "limit"), [("spin", "MAX_CPU_SECONDS"), ("wait", "MAX_SECONDS")]
)
def test_a_reader_that_never_ends_is_stopped(monkeypatch, function, limit):
    monkeypatch.setattr(isolation, limit, 0.05)
    with pytest.raises(Unreadable, match=r"takes more than 0\.05 seconds"):
        isolation.read(f"{STUCK}:{function}", File(b"", "", "", ""))


def test_a_pdf_whose_layout_passes_a_limit_is_read_as_plain_text(monkeypatch):
    real = isolation.read

    def read_within_limits(function, file):
        if function.endswith(":read"):
            raise OverLimit("Too slow")
        return real(function, file)

    monkeypatch.setattr(isolation, "read", read_within_limits)
    assert "Tide gauges  \nThe gauge" in read("paper.pdf").markdown


def test_a_busy_child_ends_with_its_killed_parent(tmp_path):
    started = tmp_path / "started"
    program = f"""
from crawler.extract.readers import file, isolation
isolation.read("{STUCK}:wait", file.File(b"", "", {str(started)!r}, ""))"""
    with subprocess.Popen([sys.executable, "-c", program]) as parent:
        wait_until(started.exists)
        [child] = psutil.Process(parent.pid).children()
        parent.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)


def test_an_idle_child_is_ended(monkeypatch):
    monkeypatch.setattr(isolation, "IDLE_SECONDS", 0.01)
    read("a.csv", "a,b")
    wait_until(lambda: isolation._child is None)
