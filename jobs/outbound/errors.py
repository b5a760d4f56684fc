class RequestFailed(Exception):
    """No usable answer came. `code` groups failures; the message is for people."""

    def __init__(self, code: str, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable


class Interrupted(Exception):
    """The caller was told to stop while it waited. The request is neither done nor failed."""
