"""Saves two small installs of a new release: one at rest, and one with unfinished crawls.

python -m tests.quaero.releases.record [--postgresql]
"""

import json
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from tests.benchmarks.harness import arguments, scratch_install
from tests.quaero.releases import unfinished
from tests.support.programs import find
from tests.support.sites import Site, page

QUESTIONS = [
    *("export", "changes", "search brewing", "documents removed", "documents versions 1"),
    *("jobs list", "jobs show 3", "jobs logs 3", "jobs urls 3", "sources list", "secrets list"),
    *("webhooks list", "webhooks log hook", "token list", "users list"),
]


def fill(install):
    """Returns the id of a job that is left in the queue."""
    site = Site({"/": page("Tea", "/green", "/black"), "/hook": ""})
    site.routes |= {"/green": page("Brewing 緑茶"), "/black": page("Brewing black tea")}
    install.run("webhooks", "add", "hook", f"{site.url}/hook")
    crawl = ["crawl", site.url, "--id", "tea", "--delay", "0", "--tag", "drinks"]
    install.run(*crawl)
    site.routes["/"] = page("Tea", "/green", "/black", text="This page is about Tea. And more.")
    del site.routes["/black"]
    install.run(*crawl)
    install.run("webhooks", "disable", "hook")
    install.run("sources", "add", site.url, "--name", "news")
    install.run("sources", "disable", "news")
    install.run("secrets", "set", "wiki", "--origin", site.url, input="made up")
    install.run("token", "create", "indexer")
    install.run("users", "add", "reader", "--viewer")
    [draft] = install.json("jobs", "copy", 1)
    text = install.folder / "draft.toml"
    text.write_text('[[steps]]\naction = "reindex"')
    install.run("jobs", "edit", draft["id"], "--file", text)
    install.run("jobs", "start", draft["id"])
    return draft["id"]


def dump(install):
    if url := install.env["QUAERO_DATABASE_URL"]:
        command = [find("pg_dump"), "--inserts", "--no-owner", url]
    else:
        command = [find("sqlite3"), install.folder / "quaero.sqlite3", ".dump"]
    # Without comments, and the lines that only psql understands.
    return re.sub(r"(?m)^(?:--|\\).*\n", "", subprocess.check_output(command, text=True))


def at_rest(install):
    saved = {"queued_job": fill(install)}
    saved["answers"] = {question: install.json(*question.split()) for question in QUESTIONS}
    assert all(saved["answers"].values())
    return saved


def in_mid_crawl(install):
    return {"jobs": unfinished.leave_unfinished(install)}


def main():
    options = arguments(__doc__)
    release = f"{version('quaero')}-{'postgresql' if options.postgresql else 'sqlite'}"
    for name, prepare in ((release, at_rest), (f"{release}-crawls", in_mid_crawl)):
        path = Path(__file__).with_name(f"{name}.sql")
        if path.exists():  # A recorded file is never edited.
            continue
        with scratch_install(options.postgresql) as install:
            saved = {"key": install.env["QUAERO_SECRET_KEY"]} | prepare(install)
            path.write_text(dump(install))
            path.with_suffix(".json").write_text(json.dumps(saved, indent=1) + "\n")


if __name__ == "__main__":
    main()
