"""Runs `manage.py` in forks of a process that has imported its libraries, and none of its own code.

Importing those takes most of a short command's time, and the tests run hundreds of commands.
"""

import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path

LIBRARIES = """django.contrib.admin.filters django.core.management django.db.migrations.executor
    lxml.etree psutil pydantic_settings regex requests tomlkit"""
STREAMS = ("stdin", "stdout", "stderr")


class Forks:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.server = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
        self.lock = threading.Lock()

    def run(self, arguments, env, input, timeout):
        with self.lock, tempfile.TemporaryDirectory() as folder:
            for name in STREAMS:
                Path(folder, name).write_text((input or "") * (name == "stdin"))
            request = [arguments, env, str(Path.cwd()), folder, timeout]
            print(json.dumps(request), file=self.server.stdin, flush=True)
            status = int(self.server.stdout.readline())
            _, out, err = (Path(folder, name).read_text() for name in STREAMS)
            return subprocess.CompletedProcess(arguments, status, out, err)

    def close(self):
        self.server.communicate()


def serve():
    """Returns in each fork, with the command line that it is to run."""
    for name in LIBRARIES.split():
        import_module(name)
    for line in sys.stdin:
        arguments, env, working_folder, folder, timeout = json.loads(line)
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
            continue
        os.environ.clear()
        os.environ.update(env)
        os.chdir(working_folder)
        for number, name in enumerate(STREAMS):
            os.dup2(os.open(Path(folder, name), os.O_RDWR), number)
        signal.alarm(timeout)
        return arguments
    sys.exit()


if __name__ == "__main__":
    sys.argv = serve()
    runpy.run_path(sys.argv[0], run_name="__main__")
