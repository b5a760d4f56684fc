from quaero.models.tokens import Token

__all__ = ["Token"]
