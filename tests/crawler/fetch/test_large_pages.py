import pytest

from crawler.extract import Unreadable, extract
from crawler.fetch.task import FetchTask
from crawler.frontier.transaction import CrawlTransaction
from crawler.pages import large_pages, replies
from crawler.pages.scrape import scrape, visitor_for
from crawler.search import entries
from tests.support.crawls import codes, stored
from tests.support.sites import Reply, page


def test_a_start_pages_links_are_added_in_batches(engine, site, monkeypatch):
    def start(seen):
        links = [*(f"/docs/{number}" for number in range(30)), "/outside"]
        status = 304 if seen.headers["If-None-Match"] else 200
        return Reply(page("Home", *links) if status == 200 else "", status, {"ETag": '"1"'})

    batches, add = [], CrawlTransaction.add
    monkeypatch.setattr("crawler.fetch.commits.MOST_LINKS", 7)
    monkeypatch.setattr(
        CrawlTransaction, "add", lambda tx, rows: batches.append(len(rows)) or add(tx, rows)
    )
    server = site({"/docs": start, "/sitemap.xml": Reply("", 404), "*": lambda s: page(s.path)})
    jobs = [engine.crawl(f"{server.url}/docs") for _ in range(2)]

    assert (len(stored()), max(batches)) == (31, 7)
    assert [job.progress["completed_urls"] for job in jobs] == [31, 31]
    assert "/outside" in codes(jobs[0]) and "/outside" not in server.paths


def test_small_pages_go_on_while_another_task_reads_a_large_one(engine, site, monkeypatch):
    monkeypatch.setattr(large_pages, "LARGE_BYTES", 1000)
    routes = {"/": page("Home", "/large", "/a"), "/a": page("A", "/b"), "/b": page("B")}
    server = site(routes | {"/large": page("Large", text="word " * 1000)})
    other_task, before = large_pages.turn(), []
    assert other_task.__enter__()
    parse_large = FetchTask._parse_large

    def end_the_other_turn_when_b_is_stored(task):
        if not before and "/b" in stored():
            before.extend(stored())
            other_task.__exit__(None, None, None)
        parse_large(task)

    monkeypatch.setattr(FetchTask, "_parse_large", end_the_other_turn_when_b_is_stored)
    engine.crawl(server.url)

    assert (sorted(before), stored() - set(before)) == (["/", "/a", "/b"], {"/large"})


def test_a_scrape_reads_a_large_page_in_its_turn(engine, site, monkeypatch):
    def read_and_try_a_turn(result, *arguments):
        with large_pages.turn() as is_free:
            free[result.url.rpartition("/")[2]] = is_free
        return read(result, *arguments)

    free, read = {}, replies.read
    monkeypatch.setattr(large_pages, "LARGE_BYTES", 1000)
    monkeypatch.setattr(replies, "read", read_and_try_a_turn)
    url = f"{site({'/large': page('Large', text='word ' * 1000)}).url}/large"

    assert scrape(url, visitor_for([url], {"rate_limit": 0}, trusted=True)).page.title == "Large"
    assert free == {"robots.txt": True, "large": False}


def test_a_page_that_needs_too_much_memory_fails_with_the_limit():
    html = b"<html><body><table>" + b"<tr><td>a<td>b<td>c" * 500_000

    with pytest.raises(Unreadable, match=r"needs more than \d+ MB"):
        extract(html, "https://example.com/", "text/html")


def test_spans_do_not_multiply_a_large_table():
    html = b"<table><tr><th>a<th>b" + b"<tr><td colspan=90>c<td>d" * 20_000

    assert len(extract(html, "https://example.com/", "text/html").markdown) < 4 * len(html)


def test_a_text_is_indexed_alike_in_parts_up_to_a_number_of_different_words(monkeypatch):
    markdown = "".join(
        f"# Heading {n}\n\n{f'Words about os.path and item{n}. ' * 20}\n\n" for n in range(9)
    )
    whole = entries.make("Title", markdown, "en")
    monkeypatch.setattr(entries, "COUNTED_AT_ONCE", 500)
    assert entries.make("Title", markdown, "en") == whole

    monkeypatch.setattr(entries, "MOST_DIFFERENT_WORDS", 12)
    assert {"item0", "item8"} & {*entries.make("Title", markdown, "en").tokens} == {"item0"}
