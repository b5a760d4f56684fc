"""What each release stored still opens, whole. A recorded file is never edited."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.environment import POSTGRES

DUMPS = sorted(Path(__file__).parent.glob(f"*-{'postgresql' if POSTGRES else 'sqlite'}.sql"))


def restore(install, script):
    if POSTGRES:
        import psycopg

        with psycopg.connect(install.env["QUAERO_DATABASE_URL"]) as database:
            database.execute(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {script}")
    else:
        (path := install.folder / "quaero.sqlite3").unlink()
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_a_releases_data_opens_and_its_queued_job_runs(install, dump):
    saved = json.loads(dump.with_suffix(".json").read_text())
    restore(install, dump.read_text())
    install.env["QUAERO_SECRET_KEY"] = saved["key"]
    install.run("migrate")

    for question, then in saved["answers"].items():
        now = install.json(*question.split())
        # A later release may say more.
        assert [{key: new[key] for key in old} for old, new in zip(then, now, strict=True)] == then

    install.start("workers")
    job = install.wait_for_job(saved["queued_job"])
    assert (job["status"], job["progress"]["documents_reindexed"]) == ("completed", 2)
