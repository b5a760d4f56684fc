"""What a source's buttons do, under the names that the command, the pages and the admin use."""

from collections.abc import Callable
from functools import partial

from jobs.models import Source
from jobs.sources import editing, runs

VERBS: dict[str, Callable[[Source], object]] = {
    "enable": partial(editing.set_enabled, enabled=True),
    "disable": partial(editing.set_enabled, enabled=False),
    "pause": runs.pause,
    "resume": runs.resume,
    "run": runs.run_now,
}
