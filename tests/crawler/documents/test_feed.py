import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from crawler.documents import feed, store
from crawler.models import Change, Document
from jobs import db
from jobs.errors import Refused
from tests.support.documents import write

pytestmark = pytest.mark.django_db


def names(after, **options):
    return [change.url.rpartition("/")[2] for change in feed.read(after, **options)[0]]


def test_a_filtered_reader_still_moves_on():
    start = feed.head()
    write("a", "one", definition="wiki")
    write("b", "one")
    assert names(start) == ["a", "b"]
    assert names(start, definition_id="wiki") == ["a"]
    assert feed.read(start, definition_id="wiki")[1] == feed.head()
    with pytest.raises(Refused, match="not a cursor"):
        feed.read("9" * 40)


def test_pruning_loses_only_readers_that_missed_something():
    cursors = [feed.head()]
    for name in "abc":
        write(name, "text")
        cursors.append(feed.head())
    Change.objects.update(created_at=db.now() - 2 * feed.KEPT)
    write("d", "text")
    assert [feed.prune(), feed.prune()] == [True, False]
    assert names(cursors[3]) == ["d"]
    for cursor in cursors[:2]:
        with pytest.raises(feed.CursorLost, match="export again"):
            feed.read(cursor)


def test_a_cursor_from_before_a_restore_is_lost_even_if_its_number_is_reused():
    write("a", "text")
    cursor = feed.head()
    Change.objects.update(nonce="0123abcd")
    with pytest.raises(feed.CursorLost):
        feed.read(cursor)


def test_a_reader_misses_nothing_while_several_writers_commit(engine):
    done = threading.Event()

    def writer(number):
        chance = random.Random(number)
        for turn in range(25):
            with transaction.atomic():
                document = write(f"{number}-{chance.randrange(5)}", f"text {turn}")
                if chance.random() < 0.3:
                    store.remove([document.pk])
                for _ in range(chance.randrange(20)):  # Work between the change and the commit.
                    db.now()
        connection.close()

    def reader():
        seen, cursor = [], feed.START
        while not (done.is_set() and cursor == feed.head()):
            changes, cursor = feed.read(cursor, limit=7)
            seen += changes
        connection.close()
        return seen

    with ThreadPoolExecutor(5) as pool:
        reading = pool.submit(reader)
        try:
            list(pool.map(writer, range(4)))
        finally:
            done.set()
    seen = reading.result()
    assert seen == list(Change.objects.order_by("pk"))
    last = {change.document_id: change.kind for change in seen}
    alive = {pk for pk, kind in last.items() if kind != "removed"}
    assert alive == set(Document.objects.current().values_list("pk", flat=True))
