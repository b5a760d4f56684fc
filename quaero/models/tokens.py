from django.db import models


class Token(models.Model):
    """An API token. Only its hash is stored."""

    name = models.CharField(max_length=100, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    viewer = models.BooleanField(default=False)
    # If there are any, it reads the documents of these definition ids and nothing else.
    definitions = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
