from django.db import models


class PageRequest(models.Model):
    """A scrape or a map, from when the web server hands it to a worker until it has the reply."""

    kind = models.CharField(max_length=10)
    body = models.TextField()
    deadline = models.DateTimeField()
    # The HTTP status and the JSON to answer with, once a worker has written them.
    status = models.IntegerField(null=True)
    reply = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"
