"""What each release stored still opens, whole. A recorded file is never edited."""

import fcntl
import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.environment import POSTGRES
from tests.quaero.releases import unfinished
from tests.support.waiting import wait_until


def each_dump(ending="", release="*"):
    pattern = f"{release}-{'postgresql' if POSTGRES else 'sqlite'}{ending}.sql"
    dumps = sorted(Path(__file__).parent.glob(pattern))
    return pytest.mark.parametrize("dump", dumps, ids=lambda path: path.stem)


@contextmanager
def turn_at_the_site():
    """Every release's crawls read one address, so their tests take turns."""
    with Path(unfinished.__file__).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def restore(install, dump):
    """Returns what was saved beside the dump."""
    script, saved = dump.read_text(), json.loads(dump.with_suffix(".json").read_text())
    install.env["QUAERO_SECRET_KEY"] = saved["key"]
    if POSTGRES:
        import psycopg

        with psycopg.connect(install.env["QUAERO_DATABASE_URL"]) as database:
            database.execute(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {script}")
    else:
        (path := install.folder / "quaero.sqlite3").unlink()
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    return saved


@each_dump()
def test_a_releases_data_opens_and_its_queued_job_runs(install, dump):
    saved = restore(install, dump)

    for question, then in saved["answers"].items():
        now = install.json(*question.split())
        # A later release may say more, and may choose another snippet for a search result.
        then = [{key: row[key] for key in row.keys() - {"brief", "highlights"}} for row in then]
        assert [{key: new[key] for key in old} for old, new in zip(then, now, strict=True)] == then

    install.start("workers")
    job = install.wait_for_job(saved["queued_job"])
    assert (job["status"], job["progress"]["documents_reindexed"]) == ("completed", 2)


@each_dump("-crawls")
def test_a_releases_paused_and_killed_crawls_finish(install, dump):
    jobs = restore(install, dump)["jobs"]
    with turn_at_the_site(), closing(unfinished.serve()):
        install.run("jobs", "resume", jobs["paused"])
        install.run("jobs", "resume", jobs["closing"])
        install.start("workers")
        ended = {crawl: install.wait_for_job(job) for crawl, job in jobs.items()}

    for crawl, job in ended.items():
        counts = [job["progress"][key] for key in ("added", "changed", "failed_urls")]
        assert (job["status"], counts) == (
            "completed",
            [7, 0, 0] if crawl == "killed" else [0, 6, 0],
        )
    texts = {row["title"]: row["content_markdown"] for row in install.json("export")}
    for title in (f"{crawl} {name}" for crawl in unfinished.CRAWLS for name in unfinished.NAMES):
        assert unfinished.SECOND.format(name=title) in texts[title]


@each_dump("-crawls", release="0.1.0")
def test_a_releases_index_answers_and_is_rebuilt_unasked(install, dump):
    restore(install, dump)

    def found(query):
        return sorted(hit["title"] for hit in install.json("search", query))

    before = found("darjeeling AND withered")
    install.run("queue", "pause")  # So that no crawl indexes the documents by rewriting them.
    install.start("workers")
    wait_until(lambda: not install.query("SELECT 1 FROM document_search"))

    assert before == found("darjeeling AND withered") == ["closing darjeeling", "paused darjeeling"]
    assert set(before) <= set(found("darjeleing"))
