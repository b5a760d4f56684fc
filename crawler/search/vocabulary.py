"""The words of all documents, to find a word's other forms and to mend typos with.

It may hold words that no document has any more, or none that the asker may see. So whoever takes a
word from here must look it up in the index before using it.
"""

import json
import secrets
import string
from collections import defaultdict
from collections.abc import Collection
from functools import partial
from itertools import chain, filterfalse

from django.db import connection, transaction

from crawler.search.entries import Entry
from crawler.search.forms import vocabulary_lines
from crawler.search.languages import DEFAULT
from crawler.search.words import MOST_REMEMBERED, keys_of
from jobs.db import ordered
from jobs.models import State

SHORTEST = 4
# A word of this length may have two slips in it, and a shorter one only one.
LONG = 8
MOST_SUGGESTIONS = 30

# One `State` for each language. Its value is random, and so tells this database from any other.
_LANGUAGE = "search language "
_INSERT = {
    "sqlite": "INSERT OR IGNORE INTO search_words SELECT value FROM json_each(%s)",
    "postgresql": """INSERT INTO search_words SELECT json_array_elements_text(%s)
        ON CONFLICT DO NOTHING""",
}
_BETWEEN = "SELECT word FROM search_words WHERE word >= %s AND word < %s"
_LAST = "\U0010ffff"
# By that random value, the tokens whose words this process has saved.
_saved: defaultdict[str, set[str]] = defaultdict(set)


def add(entries: Collection[Entry]) -> None:
    for language in {entry.language for entry in entries}:
        fresh = {"value": f"{secrets.token_urlsafe()}="}
        state = State.objects.get_or_create(name=_LANGUAGE + language, defaults=fresh)[0]
        saved = _saved[state.value]
        if len(saved) > MOST_REMEMBERED:
            saved.clear()
        chosen = [entry for entry in entries if entry.language == language]
        tokens = {*filterfalse(saved.__contains__, chain(*(entry.tokens for entry in chosen)))}
        accented = {word for entry in chosen for word in entry.accented}
        lines = {*"".join(map(keys_of, tokens)).split()}.union(*map(vocabulary_lines, accented))
        if new := sorted(line for line in lines if len(line) > 1 and not line[0].isdigit()):
            # Two writers that each waited for a word of the other's would deadlock.
            ordered.write(partial(_insert, json.dumps(new)))
        transaction.on_commit(partial(saved.update, tokens))


def _insert(words: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_INSERT[connection.vendor], [words])


def languages() -> list[str]:
    """Those that documents have been indexed in."""
    names = State.objects.filter(name__startswith=_LANGUAGE).values_list("name", flat=True)
    return sorted({DEFAULT, *(name.removeprefix(_LANGUAGE) for name in names)})


def starting_with(root: str) -> list[str]:
    """Leaves out names such as `max_age`, which are no form of a word."""
    sql = f"{_BETWEEN} AND word NOT LIKE '%%!_%%' ESCAPE '!' AND word NOT LIKE '%%-%%'"
    return _select(sql, root, root + _LAST)


def close_to(word: str) -> list[tuple[str, int]]:
    """The words that it may be a slip for, each with the number of slips, the closest first."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    slips = 2 if len(word) >= LONG else 1
    sql = f"{_BETWEEN} AND length(word) BETWEEN %s AND %s AND word NOT LIKE '%% %%'"
    lengths = len(word) - slips, len(word) + slips
    known = _select(sql, word[0], word[0] + _LAST, *lengths)
    # The first letter is seldom wrong, so with that only one slip is looked for.
    letters = {*_alphabet_of(word[0]), *word, "_"}
    others = [letter + rest for letter in letters for rest in (word, word[1:])]
    others += [word[1:], word[1] + word[0] + word[2:]]
    marks = ", ".join(["%s"] * len(others))
    known += _select(f"SELECT word FROM search_words WHERE word IN ({marks})", *others)
    found = process.extract(
        word, sorted({*known} - {word}), scorer=OSA.distance, score_cutoff=slips, limit=None
    )
    return [(other, int(distance)) for other, distance, _ in found[:MOST_SUGGESTIONS]]


def _alphabet_of(letter: str) -> str:
    """Unicode keeps the letters of an alphabet side by side."""
    near = map(chr, range(ord(letter) - 32, ord(letter) + 33))
    return string.ascii_lowercase if letter.isascii() else "".join(filter(str.isalpha, near))


def _select(sql: str, *values: object) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)  # type: ignore[arg-type]
        return [word for (word,) in cursor.fetchall()]
