import random

from hypothesis import given
from hypothesis import strategies as st

from crawler.documents import diffs, store
from tests.support.documents import write


def test_changed_words_are_marked_within_their_context():
    lines = [f"line {number}" for number in range(20)]
    old = "\n".join([*lines, "The limit is 10 pages."])
    diff = diffs.compare(old, old.replace("10 pages", "25 pages"))
    [hunk] = diff.hunks
    assert [line.kind for line in hunk] == ["same", "same", "removed", "added"]
    assert [piece.text for line in hunk for piece in line.pieces if piece.changed] == ["10", "25"]
    assert (diff.added, diff.removed, diff.truncated) == (1, 1, False)


@given(*[st.lists(st.sampled_from(["a", "b", "c d", "c e"]), max_size=4)] * 2)
def test_a_short_diff_holds_both_texts(old, new):
    diff = diffs.compare("\n".join(["x", *old, "x"]), "\n".join(["y", *new, "y"]))
    [lines] = diff.hunks
    assert [line.text for line in lines if line.kind != "added"] == ["x", *old, "x"]
    assert [line.text for line in lines if line.kind != "removed"] == ["y", *new, "y"]


def test_a_huge_reshuffle_is_cut_short():
    lines = [str(number % 500) for number in range(60_000)]
    shuffled = random.Random(1).sample(lines, len(lines))
    diff = diffs.compare("\n".join(lines), "\n".join(shuffled))
    assert diff.truncated
    assert sum(map(len, diff.hunks)) == diffs.MOST_LINES


def test_one_edit_in_a_huge_repetitive_text_stays_one_line():
    half = "same\n" * 200_000
    diff = diffs.compare(f"{half}old\n{half}", f"{half}new\n{half}")
    assert (diff.added, diff.removed) == (1, 1)


def test_by_document_and_by_job(db, django_assert_num_queries):
    write("a", "one", job=1)
    write("a", "two", job=2)
    store.remove([write("b", "new", job=2).pk], job_id=2)
    document = write("a", "three", job=3)
    texts = [revision.diff.as_text() for revision in diffs.of_document(document)]
    assert texts == ["-two\n+three", "-one\n+two"]
    with django_assert_num_queries(3):
        edit, added, removed = diffs.explain(diffs.changes_of_job(2))
    assert edit.revision.diff.as_text() == "-one\n+two"
    assert (added.revision, removed.revision, removed.document.title) == (None, None, "b")
