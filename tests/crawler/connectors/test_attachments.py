from crawler.models import Document
from jobs import logs
from tests.crawler.connectors.test_sync import counts, each_product, service  # noqa: F401
from tests.support.files import pdf, sample, text_at
from tests.support.sites import Reply, page, redirect

# ruff: noqa: F811


def attachments():
    documents = Document.objects.current().filter(key__contains=":att")
    return {document.metadata["file_name"]: document for document in documents}


def test_attachments_are_read_once_and_follow_their_items(service, site, configure):
    configure(private_networks=["127.0.0.0/8"])
    service.media = site({"*": lambda seen: Reply(service.downloaded[int(seen.path[1:-13])])})
    service.entries[1].files = {
        11: ("Pump handbook.docx", "application/octet-stream", sample("handbook.docx"), 1),
        12: ("photo.png", "image/png", b"picture", 1),
        13: ("scan.pdf", "application/pdf", pdf(""), 1),
        14: ("tides.pdf", "application/pdf", pdf(text_at(72, 600, "High water")), 1),
    }
    service.entries[5].files = {51: ("fees.csv", "text/csv", b"Berth;Fee\nA;3", 1)}
    assert counts(service.sync()) == {"added": 7}
    assert not service.downloaded

    assert counts(service.sync(attachments=True)) == {"added": 3, "unchanged": 7}
    found = attachments()
    assert found["Pump handbook.docx"].title == "Pump handbook"
    assert "| A | 3 |" in found["fees.csv"].content_markdown
    assert found["tides.pdf"].url.endswith("/tides.pdf")
    assert Document.objects.get(url=found["fees.csv"].metadata["attached_to"]).key.endswith(":5")
    assert b"picture" not in service.downloaded
    assert not any(seen.headers["Authorization"] for seen in service.media.requests)

    service.downloaded.clear()
    del service.entries[1].files[13], service.entries[1].files[14]
    service.entries[5].files[52] = ("cut.docx", "", sample("handbook.docx")[:900], 1)
    job = service.sync(attachments=True)
    assert counts(job) == {"removed": 1, "failed_items": 1, "unchanged": 9}
    assert len(service.downloaded) == 1
    assert "(cut.docx): The file is cut off" in logs.of_tree(job, "error").get().message


@each_product
def test_a_sign_in_page_is_not_stored_as_an_attachment(service):
    service.entries[1].files = {11: ("tides.pdf", "application/pdf", b"", 1)}
    download = service.download

    def answer_with(reply):
        service.download = lambda path, seen: download(path, seen) and reply

    service.media = service.server
    answer_with(Reply(page("Log in")))
    assert counts(service.sync(attachments=True)) == {"added": 7, "failed_items": 1}
    answer_with(redirect("/login.jsp"))
    assert "Not signed in" in service.sync(attachments=True).error
    assert not attachments()
