"""Apart from the rest, so that the tick does not import the API."""

from datetime import timedelta

from jobs import db
from quaero.models import PageRequest


def prune() -> None:
    """Deletes the requests of a web server that died while it waited."""
    PageRequest.objects.filter(deadline__lt=db.now() - timedelta(minutes=10)).delete()
