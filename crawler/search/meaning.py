"""Ranks passages by meaning too, with the vectors of an OpenAI-compatible `/embeddings` route."""

import json
import math
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import mul

from django.conf import settings

from crawler.hashing import short_hash
from crawler.models import Embedding
from crawler.search.ranking import Scored
from jobs.outbound import transport
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Request, Response
from jobs.outbound.urls import clean_url

# What the closest passage gains over the farthest, as a share of the best score by words.
WEIGHT = 0.6
QUERY_SECONDS = 0.6
NO_ANSWER = "The embedding model did not answer in time, so these are ranked by words alone."
NO_VECTORS = "These documents have no vectors yet, so they are ranked by words alone."


def model_id() -> int:
    return short_hash(settings.QUAERO.llm.embedding_model)


def request_for(texts: Sequence[str], timeout: float) -> Request:
    llm = settings.QUAERO.llm
    url = f"{llm.base_url.rstrip('/').removesuffix('/chat/completions')}/embeddings"
    headers = {"Content-Type": "application/json"}
    if llm.api_key:
        headers["Authorization"] = f"Bearer {llm.api_key}"
    body = json.dumps({"model": llm.embedding_model, "input": texts}).encode()
    return Request(clean_url(url), "POST", headers, body, trusted=True, timeout=timeout)


def vectors_in(response: Response, count: int) -> list[bytes]:
    """Each of length one, as half-precision numbers. Raises `RequestFailed`."""
    if not response.ok:
        raise RequestFailed("http_error", f"The model's server answered HTTP {response.status}")
    try:
        data = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
        return [_packed(item["embedding"]) for item, _ in zip(data, range(count), strict=True)]
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        message = "The server's reply is not a list of embeddings; check base_url"
        raise RequestFailed("bad_reply", message) from None


def rerank(query: str, documents: list[Scored]) -> list[str]:
    """Changes the scores of their passages. Returns notes for the user, if it cannot."""
    vectors = _vectors_of(documents)
    if not vectors:
        return [NO_VECTORS]
    try:
        # Not through `Client`, which would wait for its turn behind the workers.
        [packed] = vectors_in(transport.send(request_for([query], QUERY_SECONDS)), 1)
    except (RequestFailed, ValueError):
        return [NO_ANSWER]
    asked = _unpacked(packed)
    closeness = {key: sum(map(mul, asked, _unpacked(vector))) for key, vector in vectors.items()}
    mean = sum(closeness.values()) / len(closeness)
    spread = max(max(closeness.values()) - min(closeness.values()), 0.1)
    scale = WEIGHT * max(document.score for document in documents) / spread
    for document in documents:
        for span in document.passages:  # One without a vector counts as average.
            document.passages[span] += scale * (closeness.get((document.id, span), mean) - mean)
    return []


def _vectors_of(documents: list[Scored]) -> dict[tuple[int, tuple[int, int]], bytes]:
    current = Embedding.objects.current(model_id())
    rows = current.filter(document__in=[document.id for document in documents])
    lines, ids = defaultdict(list), defaultdict(list)
    for document_id, line, pk in rows.order_by("line").values_list("document", "line", "pk"):
        lines[document_id].append(line)
        ids[document_id].append(pk)
    wanted = {}
    for document in documents:
        for start, end in document.passages if document.id in ids else ():
            middle = sum(document.place((start + end) // 2))
            at = max(bisect_right(lines[document.id], middle) - 1, 0)
            wanted[document.id, (start, end)] = ids[document.id][at]
    found = dict(Embedding.objects.filter(pk__in=wanted.values()).values_list("pk", "vector"))
    return {key: bytes(found[pk]) for key, pk in wanted.items() if pk in found}


def _packed(numbers: list[float]) -> bytes:
    length = math.hypot(*numbers) or 1
    if not numbers or not math.isfinite(length):
        raise ValueError("Not a vector")
    return struct.pack(f"<{len(numbers)}e", *(number / length for number in numbers))


def _unpacked(vector: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(vector) // 2}e", vector)
