"""Outside programs that tests start for themselves."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.waiting import wait_until


def find(name, *folders):
    """The program's path. Without it the test skips, which in CI is a failure."""
    places = [*map(str, folders), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(places)) or pytest.skip(f"needs {name}")


def free_port(host="127.0.0.1"):
    with socket.socket() as probe:
        probe.bind((host, 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, durable=False):
        pytest.importorskip("psycopg")
        self.durable = durable
        initdb = find("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self.bin = Path(initdb).parent
        self.folder = tempfile.mkdtemp(prefix="quaero-postgres-")
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self.url = f"postgresql://quaero@127.0.0.1:{self.port}"
        self._run("initdb", "-U", "quaero", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "-N")
        self.start()

    def _run(self, program, *arguments, check=True):
        command = [self.bin / program, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=check, stdout=subprocess.DEVNULL)

    def start(self):
        options = (
            f"-p {self.port} -h 127.0.0.1 -k {self.folder} -N 300 {'' if self.durable else '-F'}"
        )
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", f"{self.folder}/log")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast", check=False)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)


class PgBouncer:
    """In front of a `Postgres`, with its default settings but for the mode and the pool's size."""

    def __init__(self, server_url, mode="session", more=""):
        program, port = find("pgbouncer"), free_port()
        self.url = f"postgresql://quaero@127.0.0.1:{port}"
        self.folder = Path(tempfile.mkdtemp(prefix="quaero-pgbouncer-"))
        self.folder.chmod(0o755)
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={urlsplit(server_url).port} user=quaero\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\ndefault_pool_size = 100\n{more}"
        )
        user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.process = subprocess.Popen([program, "-q", self.folder / "pgbouncer.ini"], user=user)
        wait_until(lambda: _is_listening(port))

    def remove(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
