import os
from pathlib import Path


def flush(path: Path) -> None:
    """Waits until a file or folder is on the disk. A new file's name is safe once its folder is."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
