import signal

import pytest

from tests.support.installs import Install
from tests.support.programs import free_port
from tests.support.sites import page
from tests.support.waiting import wait_until


def test_crawl_search_and_export_from_nothing(site, tmp_path):
    server = site({"/": page("Home", "/a", "/gone"), "/a": page("Aardvarks")})
    install = Install(tmp_path / "new" / "data")
    [job] = install.json("crawl", server.url, "--delay", "0", "--tag", "zoo")

    assert (job["status"], job["progress"]["completed_urls"]) == ("completed", 2)
    assert [hit["url"] for hit in install.json("search", "aardvark")] == [f"{server.url}/a"]
    assert [document["tags"] for document in install.json("export")] == [["zoo"], ["zoo"]]
    [failed] = install.json("jobs", "urls", job["id"], "--outcome", "failed")
    assert (failed["status_code"], failed["found_on"]) == (404, f"{server.url}/")
    assert "/gone" in install.run("jobs", "logs", job["id"], "--level", "warning").stdout
    assert (install.folder / "secret_key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["not a url"], "is not a URL"),
        (["ftp://127.0.0.1/"], "not an http or https URL"),
        (["http://127.0.0.1:9/", "--include", "("], "not a regular expression"),
        (["http://127.0.0.1:9/", "--schedule", "0 0 31 2 *"], "can never run"),
        (["http://127.0.0.1:9/", "--delay", "nan"], "--delay"),
    ],
)
def test_bad_input_gets_one_line(install, arguments, said):
    [line] = install.run("crawl", *arguments, status=2).stderr.splitlines()

    assert said in line


def test_an_unreachable_site_gets_one_line(install):
    url = f"http://127.0.0.1:{free_port()}/"
    path = install.define("down", f'start_urls = "{url}"\nretry_attempts = 0')
    [line] = install.run("run", path, status=1).stderr.splitlines()

    assert "Connection refused" in line


def test_ctrl_c_pauses_and_the_same_command_resumes(install, site):
    server = site({f"/{n}": page(f"Page {n}", f"/{(n + 1) % 12}") for n in range(12)})
    command = ["crawl", f"{server.url}/0", "--delay", "0.2"]
    process = install.start(*command)
    wait_until(lambda: len(server.paths) >= 3)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 1
    [paused] = install.json("jobs", "list")
    [job] = install.json(*command)

    assert (paused["status"], job["id"], job["status"]) == ("paused", paused["id"], "completed")
    assert len(server.paths) <= 13


def test_crawl_never_overwrites_a_definition_made_elsewhere(install):
    install.run("load_definitions", install.define("mine", 'start_urls = "http://127.0.0.1:9/a"'))

    assert (
        "made elsewhere"
        in install.run("crawl", "http://127.0.0.1:9/", "--id", "mine", status=2).stderr
    )


def test_a_dry_run_explains_and_stores_nothing(install, site):
    server = site({"/": page("Home", "/a", "/no", "/x.zip"), "/a": page("A")})
    server.routes["/robots.txt"] = "User-agent: *\nDisallow: /no"
    rows = install.json("crawl", server.url, "--delay", "0", "--dry-run")

    found = [(row["url"].removeprefix(server.url), row["outcome"], row["code"]) for row in rows]
    assert found == [
        ("/", "stored", ""),
        ("/a", "stored", ""),
        ("/no", "skipped", "robots"),
        ("/x.zip", "skipped", "link_rule"),
    ]
    for table in ("crawler_document", "jobs_job", "jobs_jobdefinition"):
        assert install.query(f"SELECT count(*) FROM {table}") == [(0,)]


def test_a_schedule_outlasts_a_plain_crawl_until_it_is_disabled(install, site):
    crawl = ["crawl", site({"/": page("Home")}).url, "--delay", "0", "--id", "site"]
    install.run(*crawl, "--schedule", "0 3 * * *", "--tag", "old")
    said = install.run(*crawl[:2], "--max-depth", "1", "--clear", "tag").stderr
    assert said.splitlines()[:3] == [
        "Using the definition site",
        "Changed max_depth from -1 to 1",
        'Changed tags from ["old"] to none',
    ]
    [listed] = install.json("definitions", "list")
    assert (listed["schedule"], bool(listed["next_run_at"])) == ("0 3 * * *", True)
    assert "max_depth = 1" in install.run("definitions", "show", "site").stdout

    assert install.json("definitions", "disable", "site")[0]["next_run_at"] is None
    install.run(*crawl)
    assert install.json("definitions", "show", "site")[0]["schedule"] == ""

    install.run("definitions", "delete", "site")
    assert "No definition has" in install.run("definitions", "enable", "site", status=2).stderr
    assert len(install.json("export")) == 1


def test_queueing_with_no_workers_says_so(install):
    path = install.define("mine", 'start_urls = "http://127.0.0.1:9/"')

    assert "No workers are running" in install.run("run", path, "--detach").stderr
    assert "No workers" not in install.run("jobs", "pause", 1).stderr
    assert "No workers are running" in install.run("jobs", "resume", 1).stderr
    assert install.json("jobs", "show", 1, "--toml") == [{"id": 1, "toml": path.read_text()}]
