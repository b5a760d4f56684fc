from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawler.documents import store
from crawler.models import Document
from crawler.search.filters import Filters
from crawler.search.results import search
from jobs.errors import Refused
from tests.support.documents import write

pytestmark = pytest.mark.django_db


def titles(text, filters=None, **options):
    return [hit.document.title for hit in search(text, filters, **options).hits]


def marked(pieces):
    return [piece.text for piece in pieces if piece.matched]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("red fox", "ab"),
        ("+red +FOXES", "ab"),
        ('"red fox"', "a"),
        ("“red fox”", "a"),
        ('"red fox', "a"),
        ("red -hen", "a"),
        ('fox -"red fox"', "b"),
        ("jumps OR whale", "ac"),
        ("wha*", "c"),
        ("wha", ""),
        ("red whale", "abc"),
        ("+red +whale", ""),
        ("(jumps OR whale) AND red", "a"),
        ("red AND (whale OR jum*)", "a"),
        ('("red hen" OR whale) OR (jumps)', "abc"),
        ("(fox type:jira)", "b"),
        ("red AND hen", "b"),
        ("fox Type:Web", "a"),
        ('"not null"', "c"),
        ("the", "ab"),
        ("--force", "c"),
        ("fox type:jira", "b"),
        ("", ""),
    ],
)
def test_syntax(query, expected):
    write("a", "The red fox jumps")
    write("b", "The fox ate a red hen", source_type="jira")
    write("c", "One whale is NOT NULL with --force")
    assert "".join(sorted(titles(query))) == expected


@pytest.mark.parametrize(
    ("text", "query", "shown"),
    [
        ("Un café à Zürich", "zurich", "Zürich"),
        ("A plain cafe", "CAFÉ", "cafe"),
        ("Decomposed cafe\u0301", "café", "café"),
        ("Miasto Łódź", "lodz", "Łódź"),
        ("Это МОСКВА", "москва", "МОСКВА"),
        ("Η Αθήνα", "αθηνα", "Αθήνα"),
        ("هذه اللُّغَة هنا", "اللغة", "اللُّغَة"),
        ("هذه اللغة هنا", "اللُّغَة", "اللغة"),
        ("قال أحمد", "احمد", "أحمد"),
        ("قال محـــمد", "محمد", "محـــمد"),
        ("אמר שָׁלוֹם לך", "שלום", "שָׁלוֹם"),
        ("Große Straße hier", "strasse", "Straße"),
        ("Große Straße hier", "Straße", "Straße"),
        ("Die STRASSE hier", "Straße", "STRASSE"),
        ("Das Donau\u00addampf\u00adschiff", "Donaudampfschiff", "Donau\u00addampf\u00adschiff"),
        ("The ﬁnal oﬃce… staﬀ", "office", "oﬃce"),
        ("The ﬁnal oﬃce… staﬀ", "staff", "staﬀ"),
        ("Son œuvre", "oeuvre", "œuvre"),
        ("In \uff46\uff55\uff4c\uff4c width", "full", "\uff46\uff55\uff4c\uff4c"),
        ("ﾃﾞｰﾀを使う", "データ", "データ"),
        ("ภาษาง่ายมาก", "ง่าย", "ง่าย"),
        pytest.param("Größe ﬁx " * 500 + "fox " + "and " * 500, "fox", "fox", id="far"),
        ("这是全文搜索引擎。", "搜索", "搜索"),
        ("Pythonでデータベースを使う", "データベース", "データベース"),
        ("Pythonでデータベースを使う", "python", "Python"),
        ("데이터베이스를 사용", "데이터베이스", "데이터베이스"),
        ("यह हिन्दी है", "हिन्दी", "हिन्दी"),
        ("✔\ufe0fdone here", "done", "done"),
        ("Call `os.path.join(a)`", "path.join", "path.join"),
        ("Use `<div>` here", "div", "div"),
        (r"Set list\_display", "list_display", "list_display"),
        ("He was running", "runs", "running"),
        ("Many queries", "query", "queries"),
        ("See [the guide](https://example.com/x)", '"the guide"', "the guide"),
    ],
)
def test_text_is_found_and_highlighted(text, query, shown):
    write("a", text)
    write("b", "索引搜 other words")
    [hit] = search(query).hits
    assert marked(hit.snippet) == [shown]


def test_indic_vowel_signs_are_letters():
    write("a", "यह किताब है")
    assert (titles("किताब"), titles("कताब")) == (["a"], [])


def test_every_keystroke_of_a_word_finds_it():
    write("a", "configuration while running comprehensions")
    for word in ["configuration", "running", "comprehensions"]:
        for typed in range(3, len(word) + 1):
            assert titles(f"while {word[:typed]}", typing=True) == ["a"], word[:typed]
    assert titles("conf ", typing=True) == []


def test_titles_and_words_that_stand_together_rank_higher():
    for number in range(10):
        write(f"other{number}", "nothing of interest")
    write("apart", "a list of things that need no great comprehension")
    write("together", "a list comprehension of things that need no great")
    write("titled", "a list comprehension of things that need no great", "List comprehension")
    assert titles("list comprehension") == ["List comprehension", "together", "apart"]
    assert titles("list comprehension", limit=1, offset=1) == ["together"]


def test_the_end_of_a_long_document_is_searched_and_shown():
    filler = " ".join(f"the word{number % 5000}" for number in range(40_000))
    write("long", f"{filler} and the striped zebra 全文搜索 ends")
    [hit] = search('"the striped zebra"').hits
    assert marked(hit.snippet) == ["the striped zebra"]
    assert len(hit.as_json()["brief"]) <= 200
    assert titles("搜索") == ["long"]
    assert titles('"zebra striped"') == titles('ends -"striped zebra"') == []


def test_a_snippet_drops_markup_and_keeps_code():
    text = "## Use\n\n*See* [the **fox**](https://example.com/) in `[x*2 for x in a[0]]` \\* 3"
    write("a", text)
    assert search("fox").hits[0].as_json()["brief"] == "See the fox in [x*2 for x in a[0]] * 3"


def test_a_snippet_repeats_its_heading_only_if_nothing_else_matched():
    write("a", "# Farm\n\n## Hens and foxes\n\nLock the hens up.")
    assert search("hens").hits[0].as_json()["brief"] == "Lock the hens up."
    assert marked(search("foxes").hits[0].snippet) == ["foxes"]


def test_a_snippet_drops_the_brackets_of_a_linked_image():
    write(
        "a",
        "A [![fox](https://a.test/f.png)](https://a.test/) [or ![](https://a.test/h)](https://a.test/)",
    )
    assert search("fox").hits[0].as_json()["brief"] == "A fox or"


def test_a_snippet_drops_the_tags_in_a_table():
    write("a", "| fox<br>or:<ul><li>hen</li></ul> |\n\n`<li>`")
    assert search("fox").hits[0].as_json()["brief"] == "fox or: hen <li>"


def test_link_targets_are_not_searched():
    write("a", r"[Fox](https://example.com/Fox_\(animal\)_zebra) " + "](http:" * 200_000)
    assert (titles("fox"), titles("zebra")) == (["a"], [])


def test_filters():
    write("a", "fox", definition="one", tags=["x", "é"])
    old = write("b", "fox", definition="two", tags=["xy"])
    Document.objects.filter(pk=old.pk).update(changed_at="2020-01-01T00:00Z")
    assert titles("fox", Filters(definition_id="two")) == ["b"]
    for filters in [Filters(tag="x"), Filters(tag="é,x"), Filters(since="2021-01-01")]:
        assert titles("fox", filters) == ["a"]
    assert titles("fox", Filters(since="7d")) == ["a"]
    assert titles("fox", Filters(tag="\0%")) == []
    with pytest.raises(Refused, match="not a date"):
        search("fox", Filters(since="soon"))


def test_search_follows_edits_removals_and_restores():
    write("a", "fox")
    document = write("a", "hen")
    assert (titles("fox"), titles("hen")) == ([], ["a"])
    store.remove([document.pk])
    assert titles("hen") == []
    store.restore([document.pk])
    assert titles("hen") == ["a"]


PIECES = [*"\"'*-+:()&|!\\%{}^ \0\ud800²\u0301", "OR", "AND", "NEAR", "title:", "fox", "中", "<->"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12), st.booleans())
def test_any_input_is_safe(pieces, typing):
    write("a", "fox 中 " + "".join(pieces).encode(errors="replace").decode())
    with suppress(Refused):
        found = search("".join(pieces), typing=typing)
        assert len(found.hits) == found.total <= 1


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("-red", "Add a word"),
        ("type:web", "Add a word"),
        ("fox -type:web", "one type"),
        ("fox type:web OR type:jira", "one type"),
        ("red -(fox OR hen)", "one by one"),
        ("(red fox) OR hen", "single words or phrases"),
        ("hen OR (red fox)", "single words or phrases"),
    ],
)
def test_a_query_that_cannot_mean_what_it_says_gets_a_hint(query, hint):
    with pytest.raises(Refused, match=hint):
        search(query)


def test_a_huge_query_is_refused():
    with pytest.raises(Refused, match="at most 500"):
        search("a " * 300)


def test_an_indic_vowel_sign_makes_another_word():
    for word in ("कम", "कमी", "काम", "कीमा"):
        write(word, f"यह {word} है")

    assert (titles("कम"), titles("काम")) == (["कम"], ["काम"])
