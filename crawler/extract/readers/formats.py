"""The table of readers, and the choice of one for a body.

To add a format, write a function from a `File` to a `Page` and give it a row in `READERS`.
"""

import pkgutil
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from crawler.extract.page import Page, Unreadable
from crawler.extract.readers import signatures
from crawler.extract.readers.file import File, NotADocument, OverLimit, file_name

MAX_BYTES = 50 * 1024 * 1024
# Beyond either of these, any format is read in the child process. A tag takes about 300 bytes.
LARGE_BYTES, MANY_TAGS = 3_000_000, 150_000


@dataclass(frozen=True)
class Reader:
    # Where its function is, in this package. It is imported when it is first needed.
    read: str
    # The first media type becomes the document's `content_type`.
    types: tuple[str, ...]
    suffixes: tuple[str, ...] = ()
    # Whether the content itself proves the format, whatever the server calls it.
    sniff: Callable[[File], bool] | None = None
    # Whether it always runs in a child process, with limits on memory and time.
    isolated: bool = True
    # A cheaper function to try if `read` passes those limits.
    fallback: str = ""


_OFFICE = "application/vnd.openxmlformats-officedocument."
_OPEN = "application/vnd.oasis.opendocument."
HTML = Reader(
    "html_file:read",
    ("text/html", "application/xhtml+xml"),
    (".html", ".htm", ".xhtml"),
    isolated=False,
)
PLAIN = Reader("text:read_plain_text", ("text/plain",), isolated=False)
MARKDOWN = Reader(
    "text:read_markdown",
    ("text/markdown", "text/x-markdown", "text/mdx"),
    (".md", ".markdown", ".mdx", "llms.txt", "llms-full.txt"),
    isolated=False,
)
READERS = (
    HTML,
    PLAIN,
    MARKDOWN,
    Reader(
        "pdf.reader:read",
        ("application/pdf", "application/x-pdf"),
        (".pdf",),
        signatures.pdf,
        fallback="pdf.reader:read_text_layer",
    ),
    Reader(
        "office:read_docx",
        (f"{_OFFICE}wordprocessingml.document",),
        (".docx",),
        signatures.zip_with(b"word/"),
    ),
    Reader(
        "office:read_pptx",
        (f"{_OFFICE}presentationml.presentation",),
        (".pptx",),
        signatures.zip_with(b"ppt/"),
    ),
    Reader(
        "sheets.xlsx:read",
        (f"{_OFFICE}spreadsheetml.sheet",),
        (".xlsx",),
        signatures.zip_with(b"xl/"),
    ),
    Reader("office:read_odt", (f"{_OPEN}text",), (".odt",), signatures.zip_of(f"{_OPEN}text")),
    Reader(
        "office:read_odp",
        (f"{_OPEN}presentation",),
        (".odp",),
        signatures.zip_of(f"{_OPEN}presentation"),
    ),
    Reader(
        "sheets.ods:read",
        (f"{_OPEN}spreadsheet",),
        (".ods",),
        signatures.zip_of(f"{_OPEN}spreadsheet"),
    ),
    Reader(
        "office:read_epub",
        ("application/epub+zip",),
        (".epub",),
        signatures.zip_with(b"META-INF/container.xml"),
    ),
    Reader("sheets.delimited:read", ("text/csv", "application/csv", "text/x-csv"), (".csv",)),
    Reader("sheets.delimited:read", ("text/tab-separated-values",), (".tsv",)),
    Reader("notebook:read", ("application/x-ipynb+json",), (".ipynb",), signatures.notebook),
    Reader(
        "openapi.reader:read",
        ("application/openapi", "application/vnd.oai.openapi", "application/vnd.oai.openapi+json"),
        sniff=signatures.openapi,
    ),
    Reader(
        "openapi.viewers:read_settings",
        ("application/x-swagger-ui-settings",),
        ("swagger-initializer.js", "swagger-config"),
        isolated=False,
    ),
)
_BY_TYPE = {media_type: reader for reader in READERS for media_type in reader.types}
# Servers send these for any file.
_VAGUE_TYPES = frozenset({
    "", "application/octet-stream", "binary/octet-stream", "application/binary",
    "application/download", "application/force-download", "application/x-download",
})  # fmt: skip
# Only the content tells whether one of these is a notebook or an API's description.
_DATA_TYPE = re.compile(r"(application|text)/(x-|openapi\+)?(json|ya?ml)")

_WHOLE_PAGE = re.compile(r"\s*<(!doctype\s+html|html|head|body)[\s>]", re.I)
_PROLOGUE = re.compile(r"(\s*(<\?xml[^>]*>|<!--.*?-->))*", re.S)
_TAG = re.compile(r"\s*<[a-z!]", re.I)
# The control characters that no text has, as in the WHATWG's MIME sniffing standard.
_BINARY = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r")) + b"\x7f"
# Replacing bytes is quicker than deleting them, so this tells first whether a text has any.
_BLANK_UNPRINTABLE = bytes.maketrans(_CONTROLS + b"\xed", b" " * (len(_CONTROLS) + 1))
_function = cache(pkgutil.resolve_name)


def is_readable(content_type: str, name: str = "") -> bool:
    """Might a response with this Content-Type header and this `file_name` be a document?"""
    label = _media_type(content_type)
    known = label in _BY_TYPE or label in _VAGUE_TYPES
    return known or bool(_DATA_TYPE.fullmatch(label) or _by_suffix(name, label))


def extract(
    body: bytes,
    url: str,
    content_type: str = "",
    *,
    name: str = "",
    content_selector: str = "",
    exclude_selectors: Sequence[str] = (),
    with_links: bool = True,
) -> Page:
    """Read a body of any format in `READERS`, or raise Unreadable.

    `name` is the file's name, where that is not the end of its URL. A caller that follows no
    links can save the time of listing them with `with_links=False`.
    """
    if len(body) > MAX_BYTES:
        raise Unreadable(f"The page is larger than {MAX_BYTES // 1024**2} MB.")
    name = name or file_name(url)
    file = File(body, url, name, content_type, content_selector, exclude_selectors, with_links)
    reader = _choose(file)
    page = _read(reader, file)
    page.title, page.markdown = _printable(page.title), _printable(page.markdown)
    page.metadata = {_printable(key): _printable(value) for key, value in page.metadata.items()}
    page.metadata["content_type"] = reader.types[0]
    return page


def _read(reader: Reader, file: File) -> Page:
    size = len(file.body)
    is_large = size > LARGE_BYTES or (size > 3 * MANY_TAGS and file.body.count(b"<") > MANY_TAGS)
    if not reader.isolated and not is_large:
        page: Page = _function(f"{__package__}.{reader.read}")(file)
        return page
    from crawler.extract.readers import isolation

    try:
        return isolation.read(f"{__package__}.{reader.read}", file)
    except OverLimit:
        if not reader.fallback:
            raise
        return isolation.read(f"{__package__}.{reader.fallback}", file)


def _choose(file: File) -> Reader:
    """Servers mislabel files, so the content counts first, then the label, then the name."""
    label = _media_type(file.content_type)
    if label == "text/html" and file.body.startswith(b"<"):
        return HTML  # Nearly every body is this, so it is settled first.
    for reader in READERS:
        if reader.sniff and reader.sniff(file):
            return reader
    labelled = None if label == "text/plain" else _BY_TYPE.get(label)
    start = _PROLOGUE.sub("", file.start, count=1)
    if labelled is not MARKDOWN and _WHOLE_PAGE.match(start) and is_readable(label, file.name):
        return HTML
    named = labelled or _by_suffix(file.name, label)
    if named and named.sniff:
        return named  # Its signature is missing, and it can best say what is wrong.
    is_vague = label in _VAGUE_TYPES
    if not named and not is_vague and label != "text/plain":
        raise NotADocument(f"Not a document: {label[:100]}")
    if len(_BINARY.findall(file.start)) > 2 + len(file.start) // 100:
        refusal = NotADocument if is_vague and not named else Unreadable
        raise refusal("The content is binary data, not a page.")
    if not named and file.name.lower().endswith(".json"):
        raise NotADocument("Not a document: application/json")
    return named or (HTML if is_vague and _TAG.match(start) else PLAIN)


def _by_suffix(name: str, label: str) -> Reader | None:
    """Servers know HTML and pictures, so a name counts only against their other labels."""
    reader = next((reader for reader in READERS if name.lower().endswith(reader.suffixes)), None)
    if reader is HTML and label != "text/plain" and label not in _VAGUE_TYPES:
        return None
    return None if label.startswith(("image/", "audio/", "video/")) else reader


def _media_type(content_type: str) -> str:
    return re.split("[;,]", content_type)[0].strip().lower()


def _printable(text: str) -> str:
    """Without control characters and lone surrogates, whose bytes start with 0xED."""
    encoded = text.encode(errors="surrogatepass")
    if encoded.translate(_BLANK_UNPRINTABLE) == encoded:
        return text
    spaced = text.replace("\v", " ").replace("\f", " ")
    return spaced.encode(errors="ignore").translate(None, _CONTROLS).decode()
