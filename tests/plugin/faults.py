"""Lets a test's pages and files make a real worker crash or freeze at an exact point."""

import os
import signal
import time
from pathlib import Path

from crawler import extract
from crawler.documents import store


def install():
    folder = Path(os.environ["QUAERO_TEST_FAULTS"])
    real_extract, real_write = extract.extract, store.write

    def crashing_extract(body, *args, **kwargs):
        if b"POISON" in body and not (folder / "cured").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return real_extract(body, *args, **kwargs)

    def freezing_write(author, drafts):
        written = real_write(author, drafts)
        if any("FREEZE" in d.markdown for d in drafts) and not (folder / "frozen").exists():
            (folder / "frozen").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGSTOP)
        if any("CRASH" in d.markdown for d in drafts):
            os.kill(os.getpid(), signal.SIGKILL)
        if any("STALL" in d.markdown for d in drafts) and not (folder / "stalled").exists():
            (folder / "stalled").touch()
            time.sleep(2)
        return written

    extract.extract, store.write = crashing_extract, freezing_write
