"""Crawls of sites that link to files."""

from tests.support.crawls import codes, document, rows, stored
from tests.support.files import pdf, sample
from tests.support.sites import Reply, json_reply, page

SPEC = {"openapi": "3.0.0", "info": {"title": "Pets"}, "paths": {"/pets": {"get": {}}}}
VIEWER = '<html><div id="swagger-ui"></div><script src="./swagger-initializer.js"></script>'
SETTINGS = Reply("SwaggerUIBundle({url: '/openapi.json'})", content_type="text/javascript")


def download(body, content_type, name):
    return Reply(body, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, content_type)


def test_a_crawl_stores_the_files_that_it_can_read_and_says_why_not_the_rest(engine, site):
    files = {
        "/docs/handbook.docx": Reply(sample("handbook.docx"), content_type="application/zip"),
        "/docs/get?id=1": download(sample("paper.pdf"), "application/force-download", "a.pdf"),
        "/docs/get?id=2": download("a;b\n1;2", "application/vnd.ms-excel", "Fees.csv"),
        "/docs/llms.txt": Reply("# Acme\n\n[Auth](auth.md)", content_type="text/plain"),
        "/docs/scan.pdf": Reply(pdf(""), content_type="application/pdf"),
        "/docs/locked.xlsx": Reply(sample("locked.xlsx"), content_type="application/octet-stream"),
        "/docs/data.json": json_reply({"a": 1}),
        "/docs/api/": VIEWER,
    }
    linked_from_files = {
        "/docs/auth.md": Reply("# Auth\n\nUse a token.", content_type="text/plain"),
        "/docs/api/swagger-initializer.js": SETTINGS,
        "/openapi.json": json_reply(SPEC),
    }
    server = site({"/docs/": page("Docs", *files), **files, **linked_from_files})
    job = engine.crawl(f"{server.url}/docs/")

    names = ("", "handbook.docx", "get?id=1", "get?id=2", "llms.txt", "auth.md")
    assert stored() == {"/openapi.json", *(f"/docs/{name}" for name in names)}
    assert document("/docs/get?id=2").title == "Fees.csv"
    assert "## GET /pets" in document("/openapi.json").content_markdown
    left_out = [rows(job)[f"/docs/{name}"] for name in ("scan.pdf", "data.json", "locked.xlsx")]
    assert [(row.outcome, row.reason) for row in left_out] == [
        ("skipped", "The PDF has no text; it may be a scan."),
        ("skipped", "Not a document: application/json"),
        ("failed", "The file is encrypted and needs a password."),
    ]


def test_starting_at_a_viewer_reads_its_spec_and_not_the_whole_site(engine, site):
    spec = SPEC | {"info": {"description": "See [the shop](/shop)."}}
    routes = {"/api/": VIEWER, "/api/swagger-initializer.js": SETTINGS, "/shop": page("Shop")}
    job = engine.crawl(site(routes | {"/openapi.json": json_reply(spec)}).url + "/api/")
    assert (stored(), codes(job)["/shop"]) == ({"/openapi.json"}, "folder")
