from typing import Self

from django.db import models
from django.db.models import F

from crawler.models.documents import Document


class EmbeddingQuerySet(models.QuerySet["Embedding"]):
    def current(self, model: int) -> Self:
        """By that model, and of their documents as they are now."""
        return self.filter(model=model, content_hash=F("document__content_hash"))


class Embedding(models.Model):
    """The vector of one passage. `crawler.enrich.embeddings` keeps them current."""

    document = models.ForeignKey(Document, models.CASCADE, db_index=False, related_name="+")
    # A hash of the model's name.
    model = models.BigIntegerField()
    # The document's when all its passages had vectors; none while they are being made.
    content_hash = models.BigIntegerField(null=True)
    # Where the passage starts in the Markdown. A fraction is the way along that line.
    line = models.FloatField()
    # Of the model's name and the text that it was given.
    input_hash = models.BigIntegerField(db_index=True)
    vector = models.BinaryField()

    objects = EmbeddingQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["document", "model", "content_hash", "line"])]

    def __str__(self) -> str:
        return f"Line {self.line:.0f} of document {self.document_id}"
