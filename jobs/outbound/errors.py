class RequestFailed(Exception):
    """No usable answer came. `code` groups failures; the message is for people."""

    def __init__(self, code: str, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable


class RateLimited(RequestFailed):
    """The service wants a rest of `wait` seconds. A step that raises this goes on after it."""

    def __init__(self, message: str, wait: float) -> None:
        super().__init__("rate_limited", message, retryable=True)
        self.wait = min(wait, 24 * 3600)


class Interrupted(Exception):
    """The caller was told to stop while it waited. The request is neither done nor failed."""
