"""Current documents as JSON Lines, CSV or a zip of Markdown files, streamed in batches."""

import codecs
import csv
import hashlib
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from crawler.documents import chunking, feed
from crawler.models import Document
from crawler.models.documents import DocumentQuerySet
from crawler.search.filters import Filters
from crawler.search.text import fold
from jobs.db import batches
from jobs.errors import Refused
from jobs.utils.text import spreadsheet_cell

CONTENT_TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "zip": "application/zip",
}
BATCH = 100
COLUMNS = ["id", "definition_id", "url", "title", "tags", "changed_at", "checked_at"]
COLUMNS += ["metadata", "content_markdown"]

_json = DjangoJSONEncoder().encode
_unescaped_json = DjangoJSONEncoder(ensure_ascii=False).encode
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class Export:
    """Iterate over it for the bytes.

    It holds every change up to `cursor`. A document that changes while it runs may appear in
    either state, and that change follows the cursor in the feed.
    """

    def __init__(
        self,
        filters: Filters,
        format: str = "jsonl",
        chunk_size: int | None = None,
        ids: Collection[int] | None = None,
    ) -> None:
        """With a `chunk_size`, the rows are chunks. With `ids`, it has only those documents."""
        if format not in CONTENT_TYPES:
            raise Refused(f"Unknown format {format!r}; use {', '.join(CONTENT_TYPES)}")
        if chunk_size is not None and format == "zip":
            raise Refused("Chunks are exported as jsonl or csv")
        self.chunk_size = None if chunk_size is None else chunking.check_size(chunk_size)
        self.format = format
        self.content_type = CONTENT_TYPES[format]
        self.file_name = f"{slug(filters.definition_id or 'documents')}.{format}"
        self.documents, self.ids = filters.current(), ids
        self.cursor = feed.head()
        self.count = 0

    def __iter__(self) -> Iterator[bytes]:
        if self.format == "zip":
            return _zip(self._each())
        if size := self.chunk_size:
            rows = (row for document in self._each() for row in chunking.rows_of(document, size))
        else:
            rows = (document.as_json() for document in self._each())
        columns = chunking.COLUMNS if size else COLUMNS
        return _csv(rows, columns) if self.format == "csv" else _json_lines(rows)

    def _each(self) -> Iterator[Document]:
        parts: Iterable[DocumentQuerySet] = [self.documents]
        if self.ids is not None:
            parts = (
                self.documents.filter(pk__in=b) for b in batches.batched(sorted(self.ids), BATCH)
            )
        for document in chain.from_iterable(map(in_batches, parts)):
            self.count += 1
            yield document


def in_batches(documents: DocumentQuerySet) -> Iterator[Document]:
    """With their content."""
    return chain.from_iterable(batches.by_id(documents.with_content(), BATCH))


def file_path(document: Document) -> str:
    """Safe on every file system, unique, and the same for as long as the document lasts."""
    name = re.sub(r"^https?://|\.html?$", "", document.key)
    return f"{slug(document.definition_id)}/{slug(name)}-{document.pk}.md"


def markdown_file(document: Document) -> bytes:
    """With YAML front matter, whose values are written as JSON."""
    row = document.as_json()
    names = ["id", "definition_id", "url", "title", "tags", "changed_at"]
    front = "".join(f"{name}: {_legible(row[name])}\n" for name in names)
    text = f"{front}---\n\n{document.content_markdown.rstrip()}\n"
    return sealed(file_path(document), text.encode())


def sealed(path: str, rest: bytes) -> bytes:
    """Opens the front matter with a checksum, by which a later export knows its own files."""
    checksum = hashlib.sha256(path.encode(errors="replace") + rest).hexdigest()[:16]
    return f'---\nquaero: "{checksum}"\n'.encode() + rest


def slug(text: str) -> str:
    name = re.sub(r"[^a-z0-9_]+", "-", fold(text))[-100:].strip("-") or "untitled"
    reserved_on_windows = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name)
    return f"{name}_" if reserved_on_windows else name


def _legible(value: Any) -> str:
    """JSON that escapes only what YAML would refuse or misread."""
    return _NOT_YAML.sub(lambda found: _json(found[0])[1:-1], _unescaped_json(value))


def _json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    return (f"{_json(row)}\n".encode() for row in rows)


def _csv(rows: Iterable[dict[str, Any]], columns: list[str]) -> Iterator[bytes]:
    def line(cells: Iterable[object]) -> bytes:
        text = io.StringIO()
        csv.writer(text).writerow(cells)
        return text.getvalue().encode()

    def cell(value: Any) -> object:
        return spreadsheet_cell(value if isinstance(value, str) else _legible(value).strip('"'))

    yield codecs.BOM_UTF8 + line(columns)  # Without the mark, Excel misreads accents.
    for row in rows:
        yield line(cell(row[column]) for column in columns)


class _Spool:
    """Stands in for the archive's file. As it cannot seek, `zipfile` writes straight through."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, data: bytes, /) -> int:
        self.parts.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self) -> bytes:
        data, self.parts = b"".join(self.parts), []
        return data


def _zip(documents: Iterable[Document]) -> Iterator[bytes]:
    spool = _Spool()
    with zipfile.ZipFile(spool, "w") as archive:
        for document in documents:
            entry = zipfile.ZipInfo(file_path(document), document.changed_at.timetuple()[:6])
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, markdown_file(document), zipfile.ZIP_DEFLATED)
            yield spool.take()
    yield spool.take()
