"""Appends jobs to a JSON Lines file, and makes sure that they are on the disk."""

import fcntl
import json
import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import QuerySet

from crawler.frontier import record
from jobs import logs
from jobs.db import disk
from jobs.errors import Refused
from jobs.models import Job

_LINE_START = b'{"id": '


def locate(name: str) -> Path:
    folder = Path(settings.DATA_DIR).resolve()
    path = (folder / name).resolve()
    if not path.is_relative_to(folder):
        raise Refused(f"The archive {name} lies outside the data folder")
    return path


def end_of(path: Path) -> int:
    """Where the next line will start."""
    with _opened(path) as file:
        return file.tell()


def append(path: Path, jobs: Iterable[Job], since: int) -> None:
    """Leaves out the jobs that an interrupted attempt wrote after the position `since`."""
    with _opened(path) as file:
        file.seek(since)
        written = {line[:40].partition(b",")[0] for line in file}
        file.seek(0, os.SEEK_END)
        for job in jobs:
            if _LINE_START + str(job.pk).encode() not in written:
                file.writelines(piece.encode() for piece in _line(job))
        file.flush()
        os.fsync(file.fileno())
        disk.flush(path.parent)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            _go_to_new_line(file)
            yield file
    except OSError as error:
        raise Refused(f"Cannot write the archive {path}: {error.strerror}") from None


def _go_to_new_line(file: BinaryIO) -> None:
    """Drops a line that a crash or a full disk cut short. Its job was not deleted."""
    if file.seek(0, os.SEEK_END):
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            start = text.rfind(b"\n") + 1
            last = text[start:]
        if last and _is_torn(last):
            file.truncate(file.seek(start))
        elif last:
            file.write(b"\n")


def _is_torn(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return _LINE_START.startswith(line[: len(_LINE_START)])
    return False


def _line(job: Job) -> Iterator[str]:
    """In pieces, since one crawl can have a million URLs."""
    steps = [step.as_json() for step in job.children.order_by("pk")]
    yield _dump(job.as_json() | {"toml": job.toml, "steps": steps}).removesuffix("}")
    lists: dict[str, QuerySet[Any]] = {"logs": logs.of_tree(job), "urls": record.urls_of(job)}
    for name, rows in lists.items():
        yield f', "{name}": ['
        for number, row in enumerate(rows.iterator()):
            yield (", " if number else "") + _dump(row.as_json())
        yield "]"
    yield "}\n"


def _dump(value: dict[str, Any]) -> str:
    return json.dumps(value, cls=DjangoJSONEncoder)
