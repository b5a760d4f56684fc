"""Keeps a folder of Markdown files in step with the documents.

Each file carries a checksum of its own path and text. A file whose checksum holds is as Quaero
wrote it, and only such a file is ever replaced or deleted. So there is no list to lose in a crash.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from crawler.documents import export, feed
from crawler.search.filters import Filters
from jobs.db import batches

_NAME = re.compile(r"[a-z0-9_-]+-([0-9]{1,18})\.md")


@dataclass
class Report:
    cursor: str
    written: int = 0
    unchanged: int = 0
    deleted: int = 0
    # Where a document belongs, but something stands that Quaero did not write.
    left_alone: list[str] = field(default_factory=list)


def sync(filters: Filters, folder: Path) -> Report:
    documents, report = filters.current(), Report(feed.head())
    folder.mkdir(parents=True, exist_ok=True)
    for document in export.in_batches(documents):
        name, content = export.file_path(document), export.markdown_file(document)
        path = folder / name
        found = _read(path)
        if found == content:
            report.unchanged += 1
        elif path.parent.is_symlink() or (os.path.lexists(path) and not _is_ours(name, found)):
            report.left_alone.append(name)
        else:
            _write(path, content)
            report.written += 1
    report.deleted = _sweep(filters, folder)
    return report


def _sweep(filters: Filters, folder: Path) -> int:
    """Deletes the files of documents that are gone. Other definitions' exports may stand beside."""
    wanted = replace(filters, definition_id="", since="").current().only("key", "definition_id")
    files, deleted = _candidates(folder, filters.definition_ids), 0
    for batch in map(dict, batches.batched(files, 500)):
        kept = set(map(export.file_path, wanted.filter(pk__in=batch.values())))
        for name in batch.keys() - kept:
            if _is_ours(name, _read(folder / name)):
                (folder / name).unlink()
                deleted += 1
    return deleted


def _candidates(folder: Path, definition_ids: list[str]) -> Iterator[tuple[str, int]]:
    """Files named as ours are, each with its document's id."""
    named = {folder / export.slug(definition_id) for definition_id in definition_ids}
    for inner in named or folder.glob("*"):
        if inner.is_dir() and not inner.is_symlink() and os.access(inner, os.R_OK):
            with os.scandir(inner) as entries:
                for entry in entries:
                    if match := _NAME.fullmatch(entry.name):
                        yield f"{inner.name}/{entry.name}", int(match[1])


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


def _is_ours(name: str, content: bytes) -> bool:
    return content == export.sealed(name, content.split(b"\n", 2)[-1])


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
