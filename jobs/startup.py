from collections.abc import Callable

from django.conf import settings

from jobs import schedules
from jobs.definitions import files
from jobs.sources import wiring


def start_up(say: Callable[[str], None]) -> None:
    """What `serve` and `workers` do before they run."""
    wiring.check_settings()
    for loaded in files.load([settings.QUAERO.definitions_dir]):
        for message in loaded.messages():
            say(message)
    schedules.start_automatic()
