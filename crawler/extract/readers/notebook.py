"""Reads a Jupyter notebook: its text, its code and its text outputs."""

import re
from collections.abc import Iterator
from typing import Any

from crawler.extract.markdown.escaping import fenced
from crawler.extract.page import Page, Unreadable
from crawler.extract.readers.data import load_json
from crawler.extract.readers.file import File, NotADocument
from crawler.extract.readers.text import edit_prose, markdown_page, split_front_matter

_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# A progress bar writes its line again after each carriage return.
_OVERWRITTEN = re.compile(r"^.*\r(?=.)", re.M)
_EMBEDDED_IMAGE = re.compile(
    r"""!\[([^\[\]]*)\]\((?:data|attachment):[^()]*\)|<img\s[^<>]*src=["']data:[^<>]*>"""
)
# What Python prints for a figure or a widget that it cannot show as text.
_PLACEHOLDER = re.compile(r"<(?:Figure size|IPython\.|[\w.]+ (?:\w+ )?at 0x).*>")


def read(file: File) -> Page:
    notebook = load_json(file.utf8)
    if not isinstance(notebook, dict) or "nbformat" not in notebook:
        raise NotADocument("Not a document: application/json")
    if "cells" not in notebook:
        raise Unreadable("The notebook is older than nbformat 4, and is not read.")
    about = notebook.get("metadata") or {}
    kernel = about.get("language_info") or about.get("kernelspec") or {}
    language = re.sub(r"[^\w+#-]", "", kernel.get("language") or kernel.get("name") or "")
    blocks = (block for cell in notebook["cells"] for block in _blocks(cell, language) if block)
    fields, markdown = split_front_matter("\n\n".join(blocks))
    page = markdown_page(markdown, file.url, fields)
    page.title = page.title or file.name
    return page


def _blocks(cell: dict[str, Any], language: str) -> Iterator[str]:
    source = _text(cell.get("source"))
    if cell.get("cell_type") == "markdown" or source.startswith("---\n"):
        yield _markdown(source)
    elif source:
        yield fenced(source, language if cell.get("cell_type") == "code" else "")
    for output in cell.get("outputs") or []:
        data = output.get("data") or {}
        if "text/markdown" in data:
            yield _markdown(_text(data["text/markdown"]))
            continue
        error = f"{output['ename']}: {output.get('evalue', '')}" if "ename" in output else ""
        text = _text(output.get("text") or data.get("text/plain") or error)
        if text and not _PLACEHOLDER.fullmatch(text):
            text = _TERMINAL_CODE.sub("", text)
            yield fenced(_OVERWRITTEN.sub("", text) if "\r" in text else text, "text")


def _markdown(source: str) -> str:
    if not any(sign in source for sign in ("```", "~~~", "data:", "attachment:")):
        return source
    return edit_prose(source, lambda prose: _EMBEDDED_IMAGE.sub(r"\1", prose))


def _text(value: str | list[str] | None) -> str:
    """A notebook keeps text whole, or as a list of lines."""
    return "".join(value or "").replace("\r\n", "\n").strip("\n").rstrip()
