import threading

import pytest
from django.db import connection

from crawler.documents import removals, store
from crawler.models import Change, Collection, Document
from crawler.search.results import search
from tests.support.documents import hold, write

pytestmark = pytest.mark.usefixtures("engine")


def states():
    return list(Document.objects.current().order_by("pk").values_list("title", "held", "gone"))


@pytest.mark.parametrize("keep", [False, True])
def test_a_later_run_leaves_held_documents_held(keep):
    early, late = write("early", "Text."), write("late", "Text.")
    assert hold(early) == {"removed": 0, "held": 1}

    both = dict.fromkeys([early.pk, late.pk], removals.Finding(removals.Evidence.GONE, "HTTP 404"))
    assert removals.apply(both, 2, keep=keep) == {"removed": 1, "held": 1}
    assert states() == [("early", True, False), *([("late", False, True)] if keep else [])]


def test_a_crawl_leaves_held_documents_held_when_the_site_grows(engine, site):
    server = site()

    def crawl(linked, served):
        links = "".join(f'<a href="/{name}">{name}</a> ' for name in linked)
        server.routes.clear()
        server.routes["/"] = f"<title>Home</title><p>{links}"
        server.routes |= {f"/{n}": f"<title>{n}</title><p>All about {n}." for n in served}
        return engine.crawl(server.url).progress

    crawl("abcdef", "abcdef")
    crawl("abcdef", "ef")
    for _ in range(2):
        progress = crawl("abcdefg", "efg")

    assert (progress["held"], progress["removed"]) == (4, 0)
    assert {document.title for document in removals.held()} == set("abcd")


def test_confirming_follows_each_steps_own_keep_removed():
    for name in ("keeps", "drops"):
        Collection.objects.create(definition_id="docs", step=name, keep_removed=name == "keeps")
        document = write(name, "Text.")
        Document.objects.filter(pk=document.pk).update(step=name)
        hold(document)

    assert removals.confirm(removals.held("docs")) == {"marked gone": 1, "removed": 1}
    assert states() == [("keeps", False, True)]


def test_a_delete_during_a_write_leaves_export_feed_and_search_agreed(monkeypatch):
    write("a", "Tea.")

    def delete():
        removals.delete(Document.objects.all())
        connection.close()

    deleting, update = threading.Thread(target=delete), store._update

    def update_late(*arguments):
        deleting.start()
        deleting.join(1)
        return update(*arguments)

    monkeypatch.setattr(store, "_update", update_late)
    write("a", "Tea.")
    deleting.join()

    assert (states(), Change.objects.latest("pk").kind, search("tea").hits) == ([], "removed", [])
