import hashlib


def short_hash(text: str) -> int:
    """64 bits that stand for a text in an index, where the text itself may be too long."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
