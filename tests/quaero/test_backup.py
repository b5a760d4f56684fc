import shutil
import sqlite3
from contextlib import closing

import pytest

from jobs.errors import Refused
from quaero import backup
from tests.environment import POSTGRES
from tests.support.installs import Install
from tests.support.waiting import wait_until

DEFINITIONS = "SELECT id, enabled FROM jobs_jobdefinition ORDER BY id"


def test_a_running_install_is_restored_elsewhere_and_finishes_its_job(sqlite_install, tmp_path):
    original, folder, go = sqlite_install, tmp_path / "elsewhere", tmp_path / "go"
    folder.mkdir()
    (folder / "work.toml").write_text(f'[[steps]]\naction = "script"\nwait_for = "{go}"')
    (folder / "other.toml").write_text('[[steps]]\naction = "script"')
    settings = (
        f'definitions_dir = "{folder}"\n[queue]\nconcurrency = 2\nvisibility_timeout = "3s"\n'
    )
    (original.folder / "quaero.toml").write_text(settings)
    job = original.json("run", folder / "work.toml", "--detach")[0]["id"]
    original.start("workers")
    wait_until(lambda: original.query("SELECT status FROM jobs_job")[0] == ("running",))

    original.run("backup", tmp_path / "backups" / "monday")

    before = original.query(DEFINITIONS)
    original.close()
    for lost in (original.folder, folder):
        shutil.rmtree(lost)
    copy = Install((tmp_path / "backups" / "monday").rename(tmp_path / "restored"))
    assert not list((tmp_path / "backups").iterdir())
    assert not any(p.stat().st_mode & 0o077 for p in (copy.folder, *copy.folder.rglob("*")))
    assert (copy.folder / "quaero.toml").read_text() == settings.partition("\n")[2]
    assert (copy.folder / "secret_key").read_text() == copy.env.pop("QUAERO_SECRET_KEY")
    assert copy.query("PRAGMA auto_vacuum") == [(2,)]

    go.touch()
    try:
        workers = copy.start("workers")
        assert copy.wait_for_job(job)["status"] == "completed"
        assert "secret_key" not in workers.output()
    finally:
        copy.close()
    assert copy.query(DEFINITIONS) == before == [("other", 1), ("work", 1)]
    paths = copy.query("SELECT file_path FROM jobs_jobdefinition")
    assert all(path.startswith(str(copy.folder)) for (path,) in paths)


def test_a_backup_needs_no_write_lock_and_holds_only_what_was_committed(sqlite_install, tmp_path):
    with closing(sqlite3.connect(sqlite_install.folder / "quaero.sqlite3")) as writer:
        writer.execute("INSERT INTO jobs_state VALUES ('still in the log', '1')")
        writer.commit()
        writer.execute("INSERT INTO jobs_state VALUES ('under way', '1')")
        sqlite_install.run("backup", tmp_path / "copy")

    assert Install(tmp_path / "copy").query("SELECT name FROM jobs_state") == [
        ("still in the log",)
    ]


def test_a_backup_clears_away_a_killed_one_but_not_one_under_way(sqlite_install, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    with backup._draft_in(folder) as under_way:
        shutil.copytree(under_way.parent, f"{under_way.parent}-killed")
        sqlite_install.run("backup", folder / "monday")

        assert set(folder.iterdir()) == {under_way.parent, folder / "monday"}


def test_nothing_is_overwritten(sqlite_install, tmp_path):
    (tmp_path / "taken").write_text("mine")

    assert "exists already" in sqlite_install.run("backup", tmp_path / "taken", status=2).stderr
    assert (tmp_path / "taken").read_text() == "mine"


def test_a_backup_that_cannot_be_made_says_why_and_leaves_nothing(db, tmp_path, monkeypatch):
    def fill_the_disk(path):
        path.write_text("half")
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(backup, "_copy_database", fill_the_disk)

    with pytest.raises(Refused, match="pg_dump" if POSTGRES else "disk is full"):
        backup.create(tmp_path / "copy")
    assert not list(tmp_path.iterdir())
