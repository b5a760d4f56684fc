from quaero.models.firecrawl import PageRequest
from quaero.models.tokens import Token
from quaero.models.webhooks import Event, Notice, Webhook

__all__ = ["Event", "Notice", "PageRequest", "Token", "Webhook"]
