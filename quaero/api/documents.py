from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from ninja import Field, Query, Router

from crawler.documents import chunking, diffs, queries, removals
from crawler.documents.export import Export
from crawler.documents.queries import get_document
from crawler.models import Document
from jobs.errors import Conflict, Refused
from quaero.api import document_json, replies
from quaero.api.inputs import DocumentFilters, Page, visible

router = Router(tags=["documents"])


class DocumentList(DocumentFilters, Page):
    state: Literal["current", "removed", "held"] = "current"
    url: str = Field("", description="Only the documents with this URL")
    content: bool = Field(True, description="Include `content_markdown`")


class Exporting(DocumentFilters):
    format: Literal["jsonl", "csv", "zip"] = "jsonl"
    chunks: bool = Field(False, description="Sections for retrieval, in place of documents")
    chunk_size: int = chunking.DEFAULT_SIZE


@router.get("/documents", response=replies.Documents)
def list_documents(request: HttpRequest, asked: Query[DocumentList]) -> dict[str, Any]:
    """The newest first."""
    found = asked.filters(request).apply(queries.in_state(asked.state)).order_by("-pk")
    if asked.url:
        found = queries.with_url(found, asked.url)
    documents = document_json.page_of(found, asked, content=asked.content)
    return {"documents": documents, "count": len(documents)} | asked.envelope(found.count())


@router.get("/documents/stats")
def count_documents(request: HttpRequest) -> dict[str, Any]:
    return queries.stats(visible(request))


@router.get("/documents/export")
def export_documents(request: HttpRequest, asked: Query[Exporting]) -> StreamingHttpResponse:
    """The header `Quaero-Cursor` says where to follow `/api/changes` from."""
    export = Export(
        asked.filters(request), asked.format, asked.chunk_size if asked.chunks else None
    )
    headers = {
        "Content-Disposition": f'attachment; filename="{export.file_name}"',
        "Quaero-Cursor": export.cursor,
    }
    return StreamingHttpResponse(export, export.content_type, headers=headers)


@router.delete("/documents/clear-all", response=replies.Message)
def delete_documents(request: HttpRequest, asked: Query[DocumentFilters]) -> dict[str, Any]:
    """All that match the filters. They stay restorable."""
    # Elsewhere an empty filter is ignored. Here that would turn a slip into deleting everything.
    for name in request.GET:
        if not request.GET.get(name, "").strip(" ,"):
            raise Refused(f"The filter {name!r} is empty")
    count = removals.delete(asked.filters(request).current())
    return {"documents_affected": count, "message": f"Deleted {count:,} documents"}


@router.post("/documents/held/confirm")
def confirm_held_documents(
    request: HttpRequest, definition_id: str, document_id: int | None = None
) -> dict[str, int]:
    """Each takes the text that its page shows now, or is removed if there is none."""
    return {"confirmed": removals.confirm(_held(definition_id, document_id)).total()}


@router.post("/documents/held/dismiss")
def dismiss_held_documents(
    request: HttpRequest, definition_id: str, document_id: int | None = None
) -> dict[str, int]:
    return {"dismissed": removals.dismiss(_held(definition_id, document_id))}


def _held(definition_id: str, document_id: int | None) -> QuerySet[Document]:
    documents = removals.held().filter(definition_id=definition_id)
    return documents if document_id is None else documents.filter(pk=get_document(document_id).pk)


@router.get("/documents/{document_id}", response=replies.Document)
def show_document(request: HttpRequest, document_id: int) -> dict[str, Any]:
    """A removed one has `removed_at`."""
    return document_json.one(get_document(document_id, visible(request)))


@router.delete("/documents/{document_id}", response=replies.Message)
def delete_document(request: HttpRequest, document_id: int) -> dict[str, Any]:
    """It leaves search and exports, and stays restorable."""
    removals.delete(Document.objects.filter(pk=get_document(document_id).pk))
    return {"id": document_id, "message": f"Document {document_id} is deleted"}


@router.post("/documents/{document_id}/restore", response=replies.Document)
def restore_document(request: HttpRequest, document_id: int) -> dict[str, Any]:
    if not removals.restore(Document.objects.filter(pk=get_document(document_id).pk)):
        raise Conflict(f"Document {document_id} is not removed")
    return document_json.one(get_document(document_id))


@router.get("/documents/{document_id}/versions")
def list_versions(request: HttpRequest, document_id: int) -> dict[str, Any]:
    """Its earlier texts, newest first, each with a `diff` to the one that followed."""
    document = get_document(document_id, visible(request))
    versions = [revision.as_json() for revision in diffs.of_document(document)]
    return {"document_id": document_id, "versions": versions, "count": len(versions)}


@router.get("/documents/{document_id}/chunks")
def list_chunks(
    request: HttpRequest, document_id: int, chunk_size: int = chunking.DEFAULT_SIZE
) -> dict[str, Any]:
    """Its sections for retrieval, of up to `chunk_size` characters."""
    chunks = chunking.rows_of(get_document(document_id, visible(request)), chunk_size)
    return {"document_id": document_id, "chunks": chunks, "count": len(chunks)}
