import csv
import io
import json
import re
import zipfile

import pytest

from crawler.documents import export, feed, folder, store
from crawler.documents.export import Export
from crawler.search.filters import Filters
from tests.support.documents import write

pytestmark = pytest.mark.django_db


def exported(format, filters=None):
    return b"".join(Export(filters or Filters(), format))


def files(root):
    return {str(p.relative_to(root)): p.stat().st_ino for p in root.rglob("*") if p.is_file()}


def test_json_lines_hold_the_current_documents_across_batches(monkeypatch):
    monkeypatch.setattr(export, "BATCH", 2)
    documents = [write(f"n{number}", "a\u2028b\n") for number in range(5)]
    store.remove([documents[2].pk])
    rows = [json.loads(line) for line in exported("jsonl").decode().splitlines()]
    assert [row["title"] for row in rows] == ["n0", "n1", "n3", "n4"]
    assert rows[0]["content_markdown"] == "a\u2028b\n"
    assert Export(Filters()).cursor == feed.head()


def test_csv_cells_are_never_formulas():
    write("a", 'Line one,\n"two"', "=HYPERLINK(1)", tags=["é"])
    [row] = csv.DictReader(io.StringIO(exported("csv").decode("utf-8-sig")))
    assert exported("csv").startswith(b"\xef\xbb\xbfid,")
    assert (row["title"], row["tags"]) == ("'=HYPERLINK(1)", '["é"]')
    assert row["content_markdown"] == 'Line one,\n"two"'


def test_file_names_are_safe_and_distinct_and_a_zip_unpacks_to_the_same_folder(tmp_path):
    keys = ["../../etc/passwd", "Page", "page", "a\\b:c?", "x" * 1500, "页"]
    for key in keys:
        write(key, "text", 'A "title"\n---', definition="con")
    with zipfile.ZipFile(io.BytesIO(exported("zip"))) as archive:
        names = archive.namelist()
        archive.extractall(tmp_path)
    assert all(re.fullmatch(r"con_/[a-z0-9][a-z0-9_-]{,120}\.md", name) for name in names)
    assert (tmp_path / names[0]).read_text().count("\n---\n") == 1
    assert folder.sync(Filters(), tmp_path).unchanged == len(set(names)) == len(keys)


def test_a_repeat_export_touches_only_what_changed(tmp_path):
    same, edited, gone = (write(name, "one") for name in "abc")
    folder.sync(Filters(), tmp_path)
    before = files(tmp_path)
    write("a", "one")
    write("b", "two")
    store.remove([gone.pk])
    report = folder.sync(Filters(), tmp_path)
    assert (report.written, report.unchanged, report.deleted) == (1, 1, 1)
    assert len(files(tmp_path)) == 2
    assert dict(files(tmp_path).items() & before.items()).keys() == {export.file_path(same)}
    assert (tmp_path / export.file_path(edited)).read_text().endswith("---\n\ntwo\n")


def test_files_that_quaero_did_not_write_are_left_alone(tmp_path):
    root, outside = tmp_path / "export", tmp_path / "outside.md"
    documents = [write(name, "one") for name in "abcd"]
    folder.sync(Filters(), root)
    annotated, annotated_gone, linked, copied = (root / export.file_path(d) for d in documents)
    for path in (annotated, annotated_gone):
        path.write_text(path.read_text() + "My notes")
    linked.rename(outside)
    linked.symlink_to(outside)
    copied.rename(copied.with_name("mine-99.md"))
    (root / "docs" / "notes-1.md").write_text("Mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.md")}
    write("a", "two")
    write("c", "two")
    store.remove([documents[1].pk, documents[3].pk])
    assert len(folder.sync(Filters(), root).left_alone) == 2
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.md")} == before


def test_a_narrower_export_keeps_the_other_files(tmp_path):
    write("a", "one")
    write("b", "one", definition="wiki")
    folder.sync(Filters(), tmp_path)
    for filters in [Filters("wiki"), Filters(since="2999-01-01")]:
        assert folder.sync(filters, tmp_path).deleted == 0
    assert len(files(tmp_path)) == 2
