"""Reads the text layer of a PDF."""

import re
import threading
from contextlib import closing

import pypdfium2

from crawler.extract.html.metadata import clean
from crawler.extract.markdown.escaping import paragraph_from_text
from crawler.extract.page import Page, Unreadable

MAX_PAGES = 5000

_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
# PDFium is not thread-safe, even across documents.
_lock = threading.Lock()


def read_pdf(body: bytes) -> Page:
    try:
        with _lock, closing(pypdfium2.PdfDocument(body)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise Unreadable(f"The PDF has more than {MAX_PAGES:,} pages.")
            info = pdf.get_metadata_dict()
            paragraphs = [text for page in pdf for text in _paragraphs(page)]
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise Unreadable("The PDF is encrypted and needs a password.") from error
        raise Unreadable("The PDF is damaged and cannot be read.") from error
    if not paragraphs:
        raise Unreadable("The PDF has no text; it may be a scan.")
    metadata = {
        "description": clean(info["Subject"]),
        "author": clean(info["Author"]),
        "published": _date(info["CreationDate"]),
        "modified": _date(info["ModDate"]),
    }
    return Page(
        title=clean(info["Title"]) or clean(paragraphs[0].partition("\n")[0][:200]),
        markdown="\n\n".join(map(paragraph_from_text, paragraphs)),
        metadata={field: value for field, value in metadata.items() if value},
    )


def _paragraphs(page: pypdfium2.PdfPage) -> list[str]:
    with closing(page), closing(page.get_textpage()) as text_page:
        text = text_page.get_text_bounded().replace("\0", "")
    return [text.strip()] if text.strip() else []


def _date(value: str) -> str:
    date = _DATE.match(value)
    return "-".join(date.groups()) if date else ""
