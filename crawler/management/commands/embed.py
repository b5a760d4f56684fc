import time
from collections import Counter
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from crawler.enrich import embeddings
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.outbound.errors import RequestFailed

REPORT_SECONDS = 10


class Command(BaseCommand):
    help = "Brings the passages' vectors up to date, as the workers do in the background."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.QUAERO.llm.embedding_model:
            raise Refused("Set embedding_model and base_url under [llm] first")
        counts, said = Counter(documents=0, passages=0), time.monotonic()
        try:
            for _ in embeddings.update(counts):
                if time.monotonic() > said + REPORT_SECONDS:
                    said = time.monotonic()
                    self.say(f"{_summary(counts)} so far")
        except RequestFailed as error:
            raise CommandError(f"{error}. {_summary(counts)}") from None
        self.show(dict(counts), _summary(counts))


def _summary(counts: Counter[str]) -> str:
    return f"Embedded {counts['passages']:,} new passages, for {counts['documents']:,} documents"
