"""Real processes, really killed. Each `timeout` here is a promise that the docs make."""

import os
import resource
import signal
import threading
import time
from collections import Counter
from itertools import pairwise

import psutil
import psycopg
import pytest

from tests.support import chaos
from tests.support.installs import Install, kill_tree
from tests.support.programs import Postgres
from tests.support.sites import page
from tests.support.waiting import wait_until


def count_documents(install):
    return install.query("SELECT count(*) FROM crawler_document")[0][0]


def start_script(install, **config):
    lines = [
        f"{key} = {str(value).lower() if value is True else repr(str(value))}"
        for key, value in config.items()
    ]
    path = install.define("script", "\n".join(["[[steps]]", 'action = "script"', *lines]))
    return install.json("run", path, "--detach")[0]["id"]


@pytest.mark.sweep
def test_random_kills_change_nothing_in_the_result(install, site):
    server = site(chaos.tangled_site(300, pause=0.02))
    job_id = chaos.start_crawl(install, f"{server.url}/0", id="killed", concurrency=3)
    pauses = chaos.kill_at_random(install, server, job_id, kills=8, every=20, seed=1)
    job = install.wait_for_job(job_id)
    install.wait_for_job(chaos.start_crawl(install, f"{server.url}/0", id="calm", concurrency=16))

    assert (job["status"], len(pauses), job["progress"]["added"]) == ("completed", 8, 300)
    assert chaos.documents(install, "killed") == chaos.documents(install, "calm")
    chaos.check_counters(install, job)


def test_a_killed_crawl_resumes_and_repeats_only_the_page_in_flight(install, site):
    reached, killed = threading.Event(), threading.Event()

    def answer(seen):
        number = int(seen.path[1:])
        if number == 20:
            reached.set()
            killed.wait(60)
        return page(f"Page {number}", f"/{min(number + 1, 49)}")

    server = site({"/robots.txt": "", "*": answer})
    command = ["crawl", f"{server.url}/0", "--delay", "0"]
    process = install.start(*command)
    assert reached.wait(60)
    kill_tree(process)
    killed.set()
    [job] = install.json(*command)

    assert (job["id"], job["status"], count_documents(install)) == (1, "completed", 50)
    assert [path for path, n in Counter(server.paths).items() if n > 1] == ["/20"]


def test_a_step_that_kills_its_worker_is_dead_lettered_and_can_be_replayed(install, tmp_path):
    job_id = start_script(install, die_unless=tmp_path / "cured", trace=tmp_path / "trace")
    install.start("workers")
    job = install.wait_for_job(job_id)
    [letter] = install.json("queue", "dead")
    assert (job["status"], letter["job_id"]) == ("failed", job_id)
    assert len((tmp_path / "trace").read_text().splitlines()) == 3

    (tmp_path / "cured").touch()
    install.run("queue", "replay", letter["id"])
    install.wait_for_job(job_id, "completed")


def test_a_step_that_hangs_is_killed(install):
    job_id = start_script(install, hang=True)
    install.start("workers", QUAERO_QUEUE_MAX_RECEIVE="1")

    assert "passed its deadline" in install.wait_for_job(job_id)["error"]


def crawl_past_a_deadly_page(install, site, tmp_path, fault):
    routes = {f"/{n}": page(f"Page {n}") for n in range(20)} | {"/7": page(fault)}
    server = site({"/": page("Home", *routes), **routes})
    job_id = chaos.start_crawl(install, server.url)
    install.start("workers", QUAERO_TEST_FAULTS=str(tmp_path))

    assert (install.wait_for_job(job_id)["status"], count_documents(install)) == ("completed", 20)
    assert [letter["name"] for letter in install.json("queue", "dead")] == [f"{server.url}/7"]
    return job_id


def test_a_page_that_kills_its_worker_is_dead_lettered_alone(install, site, tmp_path):
    job_id = crawl_past_a_deadly_page(install, site, tmp_path, "POISON")

    (tmp_path / "cured").touch()
    install.run("queue", "replay")
    chaos.check_counters(install, install.wait_for_job(job_id))
    assert (count_documents(install), install.json("queue", "dead")) == (21, [])


def test_a_page_that_kills_its_worker_in_the_commit_is_dead_lettered_alone(install, site, tmp_path):
    crawl_past_a_deadly_page(install, site, tmp_path, "CRASH")


def test_restarts_use_up_no_deliveries(install, tmp_path):
    trace = tmp_path / "trace"
    trace.touch()
    job_id = start_script(install, wait_for=tmp_path / "go", trace=trace)
    for _ in range(2):
        before = trace.read_text()
        workers = install.start("workers", QUAERO_QUEUE_MAX_RECEIVE="1")
        wait_until(lambda before=before: trace.read_text() != before, timeout=30)
        kill_tree(workers)
    (tmp_path / "go").touch()
    install.start("workers", QUAERO_QUEUE_MAX_RECEIVE="1")

    assert install.wait_for_job(job_id)["status"] == "completed"


def test_a_worker_frozen_in_mid_write_blocks_nobody_for_long(install, site, tmp_path):
    server = site({"/": page("Home", "/a"), "/a": page("FREEZE", "/b"), "/b": page("B")})
    job_id = chaos.start_crawl(install, server.url)
    install.start("workers", QUAERO_TEST_FAULTS=str(tmp_path))
    wait_until((tmp_path / "frozen").exists)

    chaos.check_counters(install, install.wait_for_job(job_id, timeout=30))
    assert install.query("SELECT count(*) FROM crawler_change") == [(3,)]


def test_a_slow_page_outlives_a_short_visibility_timeout(install, site):
    server = site({"/": lambda seen: time.sleep(6) or page("Slow")})
    short = {"QUAERO_QUEUE_VISIBILITY_TIMEOUT": "2s", "QUAERO_QUEUE_CONCURRENCY": "2"}
    [job] = install.json("crawl", server.url, "--delay", "0", **short)

    assert (job["progress"]["total_urls"], job["progress"]["added"]) == (1, 1)


def test_one_worker_serves_steps_and_crawls_in_turn(install, site):
    server = site(chaos.tangled_site(100_000))
    chaos.start_crawl(install, f"{server.url}/0", rate_limit=50)
    install.start("workers", QUAERO_QUEUE_CONCURRENCY="1")
    wait_until(lambda: server.paths)

    assert install.wait_for_job(start_script(install, slices=2))["status"] == "completed"
    asked = len(server.paths)
    wait_until(lambda: len(server.paths) > asked)


@pytest.mark.parametrize("command", ["jobs cancel 1", "jobs pause 1", "queue pause"])
def test_requests_stop_within_two_seconds(install, site, command):
    server = site(chaos.tangled_site(100_000, pause=0.2))
    chaos.start_crawl(install, f"{server.url}/0")
    install.start("workers")
    wait_until(lambda: len(server.paths) > 10)
    install.run(*command.split())
    told = time.monotonic()
    wait_until(lambda: not install.query("SELECT 1 FROM jobs_message WHERE token IS NOT NULL"))

    assert server.requests[-1].started < told + 2
    assert not install.query("SELECT 1 FROM crawler_crawlurl WHERE token IS NOT NULL")
    if "pause" in command:
        asked = len(server.paths)
        install.run(*command.replace("pause", "resume").split())
        wait_until(lambda: len(server.paths) > asked)


def test_a_timed_out_crawl_keeps_its_documents(install, site):
    server = site(chaos.tangled_site(100_000))
    job_id = chaos.start_crawl(install, f"{server.url}/0", rate_limit=50, timeout="4s")
    install.start("workers")
    job = install.wait_for_job(job_id)

    assert job["error"] == "Timed out after 4s"
    assert count_documents(install) == job["progress"]["completed_urls"] > 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_everything_ends_with_the_supervisor(install, site, number):
    server = site({"/": lambda seen: server.closed.wait(60) and None})
    chaos.start_crawl(install, server.url)
    serve = install.serve()
    wait_until(lambda: server.paths)
    family = [serve, *serve.children(recursive=True)]
    for process in family if number == signal.SIGTERM else [serve]:  # As systemd does.
        process.send_signal(number)

    wait_until(lambda: not any(map(chaos.is_alive, family)), timeout=10)
    assert serve.wait() == (-number if number == signal.SIGKILL else 0)
    assert "Traceback" not in serve.output()
    if number != signal.SIGKILL:  # It had the time to hand its work back.
        assert install.query("SELECT id FROM jobs_cluster") == []
        assert install.query("SELECT label FROM jobs_message WHERE token IS NOT NULL") == []


def test_a_full_disk_loses_nothing(sqlite_install, site):
    install, server = sqlite_install, site(chaos.tangled_site(200, pause=0.02))
    job_id = chaos.start_crawl(install, f"{server.url}/0", concurrency=2)
    workers = install.start("workers")
    wait_until(lambda: len(server.paths) > 10)

    def limit_files(size):
        for process in [workers, *workers.children(recursive=True)]:
            process.rlimit(psutil.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files(100_000)  # Room for their messages, and none for the database.
    wait_until(lambda: "waiting for the database" in workers.output())
    limit_files(resource.RLIM_INFINITY)
    job = install.wait_for_job(job_id)

    assert (job["status"], count_documents(install)) == ("completed", 200)
    chaos.check_counters(install, job)


@pytest.mark.usefixtures("postgres_server")
def test_a_database_outage_loses_nothing(site, tmp_path, request):
    postgres = Postgres()  # Its own, as it stops it.
    request.addfinalizer(postgres.remove)
    install = Install(tmp_path / "data", f"{postgres.url}/postgres")
    request.addfinalizer(install.close)
    server = site(chaos.tangled_site(200, pause=0.02))
    job_id = chaos.start_crawl(install, f"{server.url}/0", concurrency=2)
    workers = install.start("workers")
    wait_until(lambda: len(server.paths) > 10)
    postgres.stop()
    wait_until(lambda: "waiting for the database" in workers.output())
    postgres.start()
    job = install.wait_for_job(job_id)

    assert (job["status"], count_documents(install)) == ("completed", 200)
    chaos.check_counters(install, job)


@pytest.fixture
def two_machines(postgres_install, tmp_path):
    """Each has a data folder of its own, so neither can tell at once that the other has died."""
    short = {"QUAERO_QUEUE_VISIBILITY_TIMEOUT": "5s"}
    folders = [tmp_path / "one", tmp_path / "two"]
    machines = [postgres_install.start("workers", QUAERO_DATA_DIR=str(f), **short) for f in folders]
    wait_until(lambda: len(postgres_install.query("SELECT 1 FROM jobs_cluster")) == 2)
    return machines


def test_two_machines_share_a_crawl_and_fetch_each_url_once(postgres_install, two_machines, site):
    install, server = postgres_install, site(chaos.tangled_site(400, pause=0.05))
    job_id = chaos.start_crawl(install, f"{server.url}/0", concurrency=8)
    holders = "SELECT DISTINCT cluster FROM jobs_message JOIN jobs_hostlease USING (token)"
    wait_until(lambda: len(install.query(holders)) == 2)
    chaos.check_counters(install, install.wait_for_job(job_id))

    assert max(Counter(server.paths).values()) == 1
    moments = [(r.started, 1) for r in server.requests] + [(r.ended, -1) for r in server.requests]
    in_flight = 0
    for _, step in sorted(moments):
        in_flight += step
        assert in_flight <= 8


def test_politeness_holds_across_jobs_and_machines(postgres_install, two_machines, site):
    install, server = postgres_install, site(chaos.tangled_site(8))
    server.routes["/robots.txt"] = "User-agent: *\nDisallow: /missing"
    jobs = [chaos.start_crawl(install, f"{server.url}/0", id=n, rate_limit=200) for n in "abc"]
    assert [install.wait_for_job(job)["progress"]["added"] for job in jobs] == [8] * 3

    starts = sorted(request.started for request in server.requests)
    assert min(b - a for a, b in pairwise(starts)) >= 0.2
    assert not any(path.startswith("/missing") for path in server.paths)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_other_machine_finishes_the_crawl(postgres_install, two_machines, site, number):
    install, server = postgres_install, site(chaos.tangled_site(200, pause=0.05))
    job_id = chaos.start_crawl(install, f"{server.url}/0", concurrency=4)
    wait_until(lambda: len(server.paths) > 30)
    holder = """SELECT pid FROM jobs_cluster JOIN jobs_message ON cluster = jobs_cluster.id
                JOIN jobs_hostlease USING (token)"""
    lost = psutil.Process(wait_until(lambda: install.query(holder))[0][0]).parent()
    family = [lost, *lost.children(recursive=True)]
    for process in family:
        os.kill(process.pid, number)
    job = install.wait_for_job(job_id, timeout=60)
    assert (job["status"], count_documents(install)) == ("completed", 200)

    if number == signal.SIGSTOP:  # It wakes with pages in hand, long after its claims lapsed.
        clock = install.query("SELECT now()")[0][0]
        for process in reversed(family):
            process.resume()
        awake = f"SELECT 1 FROM jobs_cluster WHERE seen_at > '{clock}'::timestamptz + '2s'"
        wait_until(lambda: len(install.query(awake)) == 2)
        assert install.wait_for_job(job_id)["progress"] == job["progress"]
        assert install.query("SELECT count(*) FROM crawler_change") == [(200,)]


def test_reading_an_empty_postgresql_database_is_refused(postgres_install):
    with psycopg.connect(postgres_install.env["QUAERO_DATABASE_URL"]) as database:
        database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert "is empty" in postgres_install.run("jobs", "list", status=2).stderr


def test_a_machine_with_another_key_is_refused(postgres_install):
    refused = postgres_install.run("workers", status=2, QUAERO_SECRET_KEY="another")

    assert "secret_key differs" in refused.stderr
