from django.db import models

from jobs.models import Job


class TemporaryDocument(models.Model):
    """A page that one job's caller is to collect. See `crawler.documents.temporary`."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+", db_index=False)
    key_hash = models.BigIntegerField()
    text_hash = models.BigIntegerField()
    url = models.TextField("URL")
    title = models.TextField(blank=True)
    metadata = models.JSONField(default=dict)
    links = models.JSONField(default=list)
    markdown = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["job", "id"]), models.Index(fields=["job", "text_hash"])]

    def __str__(self) -> str:
        return self.url
