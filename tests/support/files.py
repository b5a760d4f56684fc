"""Files for the readers: samples that real programs wrote, and PDFs that a test draws."""

import io
import zipfile
import zlib
from pathlib import Path

from crawler.extract import extract

SAMPLES = Path(__file__).parents[1] / "crawler/extract/readers/files"


def sample(name):
    return (SAMPLES / name).read_bytes()


def read(name, body=None, content_type=""):
    """Extracts a body, or else the sample of that name."""
    body = sample(name) if body is None else body
    body = body.encode() if isinstance(body, str) else body
    return extract(body, f"http://a.test/docs/{name}", content_type)


def rezipped(name, member, edit):
    """A sample with one of its members changed."""
    changed = io.BytesIO()
    with zipfile.ZipFile(SAMPLES / name) as old, zipfile.ZipFile(changed, "w") as new:
        for each in old.infolist():
            content = old.read(each)
            content = edit(content) if each.filename == member else content
            new.writestr(each, content, compresslevel=1)
    return changed.getvalue()


def text_at(x, y, text, size=11):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def pdf(*pages, info=""):
    """Each page is its drawing commands, or those already deflated, as bytes."""
    kids = " ".join(f"{10 + 2 * n} 0 R" for n in range(len(pages)))
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    body = f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[{kids}]/Count {len(pages)}>> endobj
3 0 obj <<{info}>> endobj
""".encode()
    for n, page in enumerate(pages):
        stream = page if isinstance(page, bytes) else zlib.compress(page.encode())
        body += f"""{10 + 2 * n} 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]
/Contents {11 + 2 * n} 0 R/Resources{font}>> endobj
{11 + 2 * n} 0 obj <</Filter/FlateDecode/Length {len(stream)}>> stream
""".encode()
        body += stream + b"\nendstream endobj\n"
    return body + b"trailer <</Root 1 0 R/Info 3 0 R>>"
