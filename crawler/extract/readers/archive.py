"""Opens the zip container of an Office, OpenDocument or EPUB file, and reads its properties."""

import io
import re
import zipfile
from contextlib import suppress

from lxml import etree

from crawler.extract.html.metadata import clean
from crawler.extract.html.tree import Element
from crawler.extract.page import Unreadable
from crawler.extract.readers.file import File

MAX_UNPACKED_MEGABYTES = 100

# The properties' names in Office, OpenDocument and EPUB files, best first.
_PROPERTIES = {
    "title": ("title",),
    "description": ("description", "subject"),
    "author": ("initial-creator", "creator"),
    "language": ("language",),
    "published": ("created", "creation-date"),
    "modified": ("modified", "date"),
}
# What programs call a file that its author did not name.
_DEFAULT_TITLE = re.compile(
    r"""(?ix) microsoft\ (?:word|powerpoint|excel)\ -\ .* | powerpoint\ presentation
    | word\ document | \(?(?:untitled|unknown|anonymous)(?:\ (?:document|title))?\)?
    | (?:document|presentation|book|slide|untitled)[ -]?\d+
    | .*\.(?:docx?|pptx?|xlsx?|od[tsp]|rtf|pdf|dvi|tex|indd|qxd|e?ps)"""
)


def open_archive(file: File) -> zipfile.ZipFile:
    if file.body.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in file.body:
            raise Unreadable("The file is encrypted and needs a password.")
        raise Unreadable("The file is in the binary format of Office 2003, which is not read.")
    if not file.body.startswith(b"PK"):
        raise Unreadable("The content is labelled as an Office or EPUB file but is not one.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.body))
    except zipfile.BadZipFile as error:
        raise Unreadable("The file is cut off or damaged.") from error
    # zipfile reads no more of a member than the size that is declared here.
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
        raise Unreadable(f"The file unpacks to more than {MAX_UNPACKED_MEGABYTES} MB.")
    with suppress(KeyError):
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise Unreadable("The file is encrypted and needs a password.")
    return archive


def parse_xml(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def properties(archive: zipfile.ZipFile) -> dict[str, str]:
    """The file's title and metadata, where it has them."""
    places = ("docProps/core.xml", "meta.xml")
    name = next((n for n in archive.namelist() if n in places or n.endswith(".opf")), None)
    if not name:
        return {}
    try:
        root = parse_xml(archive.read(name))
    except etree.XMLSyntaxError:
        return {}
    found = {}
    for field, tags in _PROPERTIES.items():
        values = (clean(root.findtext(f".//{{*}}{tag}") or "") for tag in tags)
        found[field] = next(filter(None, values), "")
    found["title"] = real_title(found["title"])
    return {field: value for field, value in found.items() if value}


def real_title(title: str) -> str:
    """Nothing in place of a title that a program made up."""
    return "" if _DEFAULT_TITLE.fullmatch(title) else title
