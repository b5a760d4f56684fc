"""Reads text documents, e-books and slides, with anydoc."""

import io
import re
import secrets
import zipfile
from collections.abc import Callable

import anydoc
from lxml import etree

from crawler.extract.html.tree import Element
from crawler.extract.page import Page, Unreadable
from crawler.extract.readers.archive import open_archive, parse_xml, properties
from crawler.extract.readers.file import File
from crawler.extract.readers.text import markdown_page, title_from_text

# anydoc runs slides together, so each is given this word in a text box, to cut the result at.
_MARK = f"slide{secrets.token_hex(8)}"
_PPTX_MARK = f"""<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><txBody>
<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{_MARK}</t></r></p>
</txBody></sp>""".encode()
# In an odp file the word must be a title, as anydoc puts titles first.
_ODP_MARK = f"""<frame xmlns="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"
xmlns:p="urn:oasis:names:tc:opendocument:xmlns:presentation:1.0" p:class="title"><text-box>
<p xmlns="urn:oasis:names:tc:opendocument:xmlns:text:1.0">{_MARK}</p>
</text-box></frame>""".encode()
_SLIDE_TITLE = re.compile(r"^## .*\n*", re.M)


def read_docx(file: File) -> Page:
    return _read_text(file, "docx")


def read_odt(file: File) -> Page:
    return _read_text(file, "odt")


def read_epub(file: File) -> Page:
    return _read_text(file, "epub")


def read_pptx(file: File) -> Page:
    return _read_slides(file, "pptx", r"ppt/slides/[^/]+\.xml", _mark_pptx)


def read_odp(file: File) -> Page:
    return _read_slides(file, "odp", r"content\.xml", _mark_odp)


def _read_text(file: File, form: anydoc.Format) -> Page:
    fields = properties(open_archive(file))
    markdown = _convert(file.body, form)
    return markdown_page(markdown, file.url, {"title": title_from_text(markdown)} | fields)


def _read_slides(
    file: File, form: anydoc.Format, slides: str, mark: Callable[[Element], None]
) -> Page:
    archive, marked = open_archive(file), io.BytesIO()
    with zipfile.ZipFile(marked, "w") as copy:
        for name in archive.namelist():
            if re.fullmatch(slides, name):
                mark(root := parse_xml(archive.read(name)))
                copy.writestr(name, etree.tostring(root))
            else:
                # Pictures and films are most of a talk's size, and none of its text.
                is_media = name.startswith(("ppt/media/", "Pictures/", "Media/"))
                copy.writestr(name, b"" if is_media else archive.read(name))
    before, *parts = re.split(f"(?:## )?{_MARK}", _convert(marked.getvalue(), form))
    sections = [_slide(part, number) for number, part in enumerate(parts, 1) if part.strip()]
    markdown = "\n\n".join([before.strip(), *sections])
    title = title_from_text(before or next(iter(parts), ""))
    return markdown_page(markdown, file.url, {"title": title} | properties(archive))


def _mark_pptx(slide: Element) -> None:
    for shapes in slide.iterfind("{*}cSld/{*}spTree"):
        shapes.insert(0, parse_xml(_PPTX_MARK))


def _mark_odp(content: Element) -> None:
    etree.strip_elements(content, "{*}page-number", with_tail=False)
    for slide in content.iterfind("{*}body/{*}presentation/{*}page"):
        slide.insert(0, parse_xml(_ODP_MARK))


def _slide(markdown: str, number: int) -> str:
    """Its title comes first, wherever it is among the slide's shapes."""
    title = _SLIDE_TITLE.search(markdown)
    heading = title[0].strip() if title else f"## Slide {number}"
    return f"{heading}\n\n{_SLIDE_TITLE.sub('', markdown, count=1).strip()}".strip()


def _convert(body: bytes, form: anydoc.Format) -> str:
    try:
        return anydoc.to_markdown_bytes(body, form, ocr="reject")
    except anydoc.EncryptedError as error:
        raise Unreadable("The file is encrypted and needs a password.") from error
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"The file is too large or too complex to read: {error}.") from error
    except anydoc.ConvertError as error:
        raise Unreadable("The file is damaged and cannot be read.") from error
