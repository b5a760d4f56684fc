import json
import threading

import pytest
from django.core.management import call_command

from crawler.enrich import embeddings
from crawler.search import meaning
from crawler.search.results import search
from jobs.models import Message
from quaero.config import Llm
from tests.support.documents import write
from tests.support.sites import Reply

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def embedder(site, configure):
    """Its model knows only that a kitten is a cat, and refuses texts over 500 characters."""

    def answer(seen):
        texts = json.loads(seen.body)["input"]
        if max(map(len, texts)) > 500:
            return Reply(status=400)
        server.texts += texts
        vectors = [[1, 0] if "cat" in text or "kitten" in text else [0, 1] for text in texts]
        return Reply(json.dumps({"data": [{"embedding": vector} for vector in vectors]}))

    server = site({"/v1/embeddings": answer})
    server.texts = []
    configure(llm=Llm(base_url=f"{server.url}/v1", embedding_model="small"))
    return server


def test_meaning_reorders_and_words_answer_when_the_model_is_slow(embedder, monkeypatch):
    write("dog", "Feed a dog. Feed it.")
    write("pet", "Feed a cat.")
    assert search("feed +feed kitten").notes == [meaning.NO_VECTORS]
    call_command("embed")
    assert [hit.document.title for hit in search("feed kitten").hits] == ["pet", "dog"]

    done = threading.Event()
    embedder.routes["/v1/embeddings"] = lambda seen: done.wait(20) and Reply()
    monkeypatch.setattr(meaning, "QUERY_SECONDS", 0.05)
    found = search("feed kitten")
    done.set()
    assert (found.hits[0].document.title, found.notes) == ("dog", [meaning.NO_ANSWER])


def test_workers_embed_only_what_changed_and_then_rest(embedder):
    text = f"# One\n\nOld\n\n# Two\n\n{'Long text. ' * 80}"
    write("a", text)
    embeddings.work()
    assert len(embedder.texts) == 2
    embeddings.keep_queued()
    assert not Message.objects.exists()

    write("a", text.replace("Old", "New"))
    embeddings.keep_queued()
    assert Message.objects.get().priority == 0
    embeddings.work()
    assert embedder.texts[2:] == ["a\nOne New"]
