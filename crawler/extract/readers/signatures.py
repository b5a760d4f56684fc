"""Recognises formats by their content. Every body meets these tests, so each gives up early."""

import re
from collections.abc import Callable

from crawler.extract.readers.file import File

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_VERSION = re.compile(rb'"(?:openapi|swagger)"\s*:\s*"?[23]\.\d')
_YAML_MAPPING = re.compile(r"""(?:[ \t]*(?:[#%].*|---.*)?\r?\n)*+["']?[\w$-]+["']?:\s""")
_YAML_VERSION = re.compile(rb"""^["']?(?:openapi|swagger)["']?: *["']?[23]\.\d""", re.M)


def pdf(file: File) -> bool:
    return file.body[:1024].lstrip().startswith(b"%PDF-")


def zip_with(prefix: bytes) -> Callable[[File], bool]:
    """A zip file that has a member whose name starts with `prefix`."""
    entry = re.compile(rb"PK\x01\x02.{42}" + re.escape(prefix), re.S)

    def sniff(file: File) -> bool:
        if not file.body.startswith(b"PK\x03\x04"):
            return False
        # Only the zip's own directory counts, as a member may be another zip file.
        end = file.body.rfind(b"PK\x05\x06")
        size = int.from_bytes(file.body[end + 12 : end + 16], "little")
        return end > 0 and bool(entry.search(file.body, max(end - size - 100, 0)))

    return sniff


def zip_of(media_type: str) -> Callable[[File], bool]:
    """An OpenDocument file, whose first member is its media type."""
    return lambda file: file.body.startswith(f"mimetype{media_type}".encode(), 30)


def notebook(file: File) -> bool:
    is_json = _JSON_OBJECT.match(file.start)
    return bool(is_json) and b'"nbformat":' in file.utf8 and b'"cell_type":' in file.utf8


def openapi(file: File) -> bool:
    if _JSON_OBJECT.match(file.start):
        return bool(_JSON_VERSION.search(file.utf8))
    # Markdown's front matter looks like YAML too.
    is_yaml = _YAML_MAPPING.match(file.start) and not file.name.lower().endswith((".md", ".mdx"))
    return bool(is_yaml and _YAML_VERSION.search(file.utf8))
