"""What apps plug into the engine, from `AppConfig.ready`.

Everything is named by its dotted path, so that a command imports only what it uses.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Chore(NamedTuple):
    path: str
    every: float
    starts_jobs: bool


actions: dict[str, str] = {}
aliases: dict[str, str] = {}
# The action whose keys may stand at the top of a definition, and those that can say where to start.
flat_actions: dict[str, Sequence[str]] = {}
# What steps count in their progress: with "urls", `total_urls`, `pending_urls` and so on.
counted_things = {"items"}
slow_actions: set[str] = set()
chores: list[Chore] = []
services: dict[str, str] = {}


def register_action(
    name: str,
    path: str,
    *,
    slow: bool = False,
    alias: str = "",
    counts: str = "items",
    flat_keys: Sequence[str] = (),
) -> None:
    """`path` names a subclass of `jobs.actions.Action`.

    A `slow` one may wait minutes for an outside service, so its steps never get every worker.
    """
    actions[name] = path
    counted_things.add(counts)
    if alias:
        aliases[alias] = name
    if flat_keys:
        flat_actions[name] = flat_keys
    if slow:
        slow_actions.add(name)


def register_chore(path: str, every: float, *, starts_jobs: bool = False) -> None:
    """Has the tick call a quick function every so many seconds, on every machine.

    If it returns True, work remains and it is called again at the next tick. The temporary
    workers of `crawl` and `run` skip chores that start jobs.
    """
    chores.append(Chore(path, every, starts_jobs))


def register_service(name: str, path: str) -> None:
    """Has `serve` and `workers` keep a function running in a process of its own.

    It should return soon after `jobs.processes.heartbeat.stopping()` turns true.
    """
    services[name] = path
