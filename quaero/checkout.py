"""Points an install at a checkout's definitions, for `make run`: `python -m quaero.checkout DIR`.

It goes into the settings, so that every other command reads and backs up the same folder.
"""

import sys

import tomlkit

from jobs.errors import Refused
from quaero import config, install


def use_definitions(folder: str) -> None:
    """Leaves alone an install that has named a folder, or already has one of its own."""
    install.create_folder()
    chosen = config.load().definitions_dir
    if chosen == config.data_dir() / "job_definitions" and not chosen.exists():
        path = config.data_dir() / "quaero.toml"
        path.touch(mode=0o600)
        settings = tomlkit.parse(path.read_text("utf-8-sig"))
        chosen = settings.setdefault("definitions_dir", folder)
        path.write_text(tomlkit.dumps(settings), "utf-8")
    print(f"Definition files are read from {chosen}")


if __name__ == "__main__":
    try:
        use_definitions(sys.argv[1])
    except Refused as error:
        sys.exit(str(error))
