import pytest
from django.core.management import call_command

from crawler.documents import store
from crawler.extract import extract
from crawler.management.commands.search import Command
from crawler.search.filters import Filters
from crawler.search.results import match_of, search
from jobs.errors import Refused
from tests.support.documents import write

pytestmark = pytest.mark.django_db

REFERENCE = """<h1 id="top">Files</h1><h2 id="functions">Functions</h2><dl>
<dt id="copy_tree">copy_tree(src, dst)</dt><dt id="move_tree">move_tree(src, dst)</dt>
<dd><p>Walks a folder.</p></dd>
<dt id="unlink">unlink(path)</dt><dd><p>Deletes one file.</p></dd></dl>
<h2>Notes</h2><p>Beware of symlinks.</p>"""


def write_page(key, html, language="en"):
    page = extract(f'<html lang="{language}">{html}'.encode(), "", "text/html")
    url = f"https://example.com/{key}"
    draft = store.Draft(url, url, key, page.markdown, page.metadata, anchors=page.anchors)
    store.write(store.Author("docs", 1, "crawl", "crawl", "web", ()), [draft])
    return store.find("docs", [url])[url]


def titles(text, filters=None, **options):
    return [hit.document.title for hit in search(text, filters, **options).hits]


def test_a_hit_is_the_passage_that_defines_a_name(api):
    write("mentions", "Call move_tree, then move_tree again. " * 3)
    document = write_page("reference", REFERENCE)
    first, _ = api.get("/api/search?q=move_tree").json()["results"]
    assert first["link"] == "https://example.com/reference#move_tree"
    assert first["heading_path"] == ["Files", "Functions"]
    chunks = api.get(f"/api/documents/{document.pk}/chunks").json()["chunks"]
    assert [chunk["anchor"] for chunk in chunks] == ["move_tree", "unlink", "top"]
    assert first["passage"] == chunks[0]["content_markdown"]
    assert search("copy_tree").hits[0].link.endswith("#copy_tree")
    assert search("how do I delete a single file?").hits[0].link.endswith("#unlink")


def test_a_long_code_block_is_shortened_around_the_match():
    write("a", "```py\n" + "pass\n" * 900 + "needle = 1\n" + "pass\n" * 900 + "```")
    passage = search("needle").hits[0].passage
    assert len(passage) <= 2000 and "needle = 1" in passage
    assert passage.startswith("```py\n") and passage.endswith("\n```")


@pytest.mark.parametrize(
    ("query", "found", "shown"),
    [
        ("C++", "plus", "C++"),
        ("c#", "sharp", "C#"),
        ("__init__", "dunder", "__init__"),
        ("@>", "operator", "@>"),
        ("-m", "option", "-m"),
        ("redirect", "camel", "Redirect"),
        ("httpresponseredirect", "camel", "HttpResponseRedirect"),
        ("logging", "plain", "logs"),
    ],
)
def test_code_is_words(query, found, shown):
    texts = {"plus": "In C++.", "sharp": "In C#.", "dunder": r"See \_\_init\_\_", "login": "login"}
    texts |= {"operator": "`a @> b`", "option": "Use -m", "camel": "`HttpResponseRedirect`"}
    for key, text in (texts | {"plain": "C has init, m and logs"}).items():
        write(key, text)
    [hit] = search(query, typing=True).hits
    assert hit.document.title == found
    assert [piece.text for piece in hit.snippet if piece.matched] == [shown]


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("de-AT", "Alte Häuser", "Haus"),
        ("de", "In München", "Muenchen"),
        ("de", "In Muenchen", "München"),
        ("fr", "Elle est installée", "installer"),
        ("es", "Las canciones", "canción"),
        ("ru", "Новые книги", "новый"),
        ("ru", "Зелёная ёлка", "елка"),
        ("fa", "يك كتاب", "کتاب"),
        ("", "Das sind die Häuser, und wir sind in der Stadt", "Haus"),
    ],
)
def test_words_are_stemmed_in_their_documents_language(language, text, query):
    write_page("a", f"<p>{text}</p>", language)
    write("english", "Hauser installee")
    found = search(f"+{query}")
    assert [hit.document.title for hit in found.hits] == ["a"]
    assert any(piece.matched for piece in found.hits[0].snippet)


@pytest.mark.parametrize("typo", ["conection", "connnection", "xonnection", "cnonectoin"])
def test_a_typo_is_mended_only_from_documents_that_may_be_seen(typo):
    write("a", "A connection")
    write("b", "Other words", definition="wiki")
    found = search(typo)
    assert (found.total, found.corrections) == (1, {typo: "connection"})
    assert found.notes == [f'Searched for "connection" in place of "{typo}".']
    hidden = search(typo, Filters("wiki"))
    assert (hidden.total, hidden.corrections, hidden.notes) == (0, {}, [])


def test_an_exclusion_says_what_it_left_out():
    write("a", "gcc -Wall")
    write("b", "gcc")
    assert 'Left out 1 document with "Wall"' in search("gcc -Wall").notes[0]
    assert search("gcc -nothing").notes == []


def test_a_pasted_error_is_found_whatever_it_quotes():
    write("a", "relation does not exist")
    assert titles('ERROR: relation "my_table" does not exist') == ["a"]
    assert titles('relation "my_table" does not exist') == []


def test_pages_of_results_neither_skip_nor_repeat():
    for number in range(45):
        write(f"n{number}", "fox " * (number % 7 + 1))
    pages = [titles("fox", limit=12, offset=offset) for offset in range(0, 48, 12)]
    assert [title for page in pages for title in page] == titles("fox", limit=100)
    assert len(set(titles("fox", limit=100))) == 45


def test_definitions_may_be_repeated_and_must_exist(api, capsys):
    for name in "abc":
        write(name, "fox", definition=name)
    assert api.get("/api/search?q=fox&definition_id=a&definition_id=c").json()["count"] == 2
    assert api.get("/api/search?q=fox&definition_id=x").status_code == 404
    assert api.get("/api/documents?url=https://EXAMPLE.com/b").json()["count"] == 1
    call_command("search", "fox", "--json", "--definition", "a", "--definition", "b")
    assert len(capsys.readouterr().out.splitlines()) == 2


def test_an_option_in_a_query_gets_a_hint():
    with pytest.raises(Refused, match="quaero search -- --force-with-lease"):
        Command().run_from_argv(["quaero", "search", "--force-with-lease"])


def test_a_very_common_word_lists_only_the_documents_that_use_it_most(monkeypatch):
    monkeypatch.setattr("crawler.search.lookup.MOST_LISTED", 2)
    for number in range(6):
        write(f"n{number}", "fox " * (9 if number < 3 else 1) + "and more " * 400)
    found = search("fox")
    assert (found.total, found.capped) == (3, True)
    assert (search("+fox").total, search("+fox").capped) == (6, False)


def test_a_common_phrase_is_looked_for_only_until_enough_documents_have_it(monkeypatch):
    monkeypatch.setattr("crawler.search.matching.BATCH", 2)
    monkeypatch.setattr("crawler.search.matching.ENOUGH_WITH_PHRASE", 2)
    for number in range(12):
        write(f"n{number}", "fox, then red" if number % 4 == 0 else f"a red fox in pen{number % 2}")

    first = search('"red fox"', limit=1)
    assert (first.total, first.capped) == (3, True)
    whole = search('"red fox"', limit=20)
    assert (whole.total, whole.capped, len(whole.hits)) == (9, False, 9)
    assert len(search('"red fox"', limit=2, offset=7).hits) == 2
    assert search('"red fox" -pen1', limit=1).total == 3
    assert len(match_of('"red fox"', None).ids) == 9


def test_a_name_needs_all_of_its_words_but_the_commonest():
    write("boarding", "Boarding starts at noon.")
    write("age", "They come of age.")

    assert (search("on-boarding").total, search("max_age").total) == (1, 1)
    write("both", "The age is at its max.")
    assert [hit.document.url for hit in search("max_age").hits] == ["https://example.com/both"]
