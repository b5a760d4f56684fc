"""A whole install in a folder of its own, used through real commands and real processes."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.support.programs import free_port
from tests.support.waiting import wait_until

MANAGE = Path(__file__).parents[2] / "manage.py"


class Install:
    def __init__(self, folder, database_url="", forks=None):
        self.folder, self.forks = folder, forks
        self.env = os.environ | {
            "QUAERO_DATA_DIR": str(folder),
            "QUAERO_DATABASE_URL": database_url,
        }
        self.processes = []
        self._postgres = None

    def run(self, *arguments, status=0, input=None, **env):
        """Runs a command to its end, and checks its exit status unless that is None."""
        command = list(map(str, (MANAGE, *arguments)))
        options = {"env": self.env | env, "input": input, "timeout": 120}
        if self.forks and not env:
            done = self.forks.run(command, **options)
        else:
            command.insert(0, sys.executable)
            done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stderr
        return done

    def json(self, *arguments, **options):
        lines = self.run(*arguments, "--json", **options).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def start(self, *arguments, **env):
        """Starts a command in the background. Its `output()` is what it has printed so far."""
        log = self.folder.with_name(f"{self.folder.name}-{len(self.processes)}.log")
        with log.open("w") as file:
            process = psutil.Popen(
                [sys.executable, MANAGE, *map(str, arguments)],
                env=self.env | env,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.output = log.read_text
        self.processes.append(process)
        return process

    def serve(self, **env):
        """Starts `serve`. The process has its `url` and its `signin_link`."""
        port = free_port()
        process = self.start("serve", "--port", port, **env)
        wait_until(lambda: "Sign in at" in process.output() or process.poll() is not None)
        assert process.poll() is None, process.output()
        process.url = f"http://127.0.0.1:{port}"
        process.signin_link = process.output().partition("Sign in at ")[2].split()[0]
        return process

    def define(self, name, toml):
        path = self.folder / "job_definitions" / f"{name}.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(toml)
        return path

    def query(self, sql):
        """Rows from the database, for conditions that are polled too often to run a command."""
        if url := self.env["QUAERO_DATABASE_URL"]:
            import psycopg

            # Kept open, as a connection for each poll would take half a core.
            if self._postgres:
                with suppress(psycopg.OperationalError):  # The server was restarted.
                    return self._postgres.execute(sql).fetchall()
            self._postgres = psycopg.connect(url, autocommit=True, prepare_threshold=None)
            return self._postgres.execute(sql).fetchall()
        with closing(sqlite3.connect(self.folder / "quaero.sqlite3", timeout=20)) as connection:
            return connection.execute(sql).fetchall()

    def wait_for_job(self, job_id, *statuses, timeout=90):
        statuses = statuses or ("completed", "failed", "cancelled")
        sql = f"SELECT status, error, CAST(progress AS text) FROM jobs_job WHERE id = {job_id:d}"
        wait_until(lambda: self.query(sql)[0][0] in statuses, timeout)
        [(status, error, progress)] = self.query(sql)
        return {"id": job_id, "status": status, "error": error, "progress": json.loads(progress)}

    def close(self):
        if self._postgres:
            self._postgres.close()
        for process in self.processes:
            if process.poll() is None:
                kill_tree(process)


def kill_tree(process):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.send_signal(signal.SIGKILL)
    process.wait()
