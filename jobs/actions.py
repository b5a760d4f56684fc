"""The protocol between the engine and the executors that run each kind of step."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from django.utils.module_loading import import_string

from jobs import registry
from jobs.definitions.options import Options
from jobs.errors import Refused

if TYPE_CHECKING:
    from jobs.execution import Context
    from jobs.models import Job

ConfigT = TypeVar("ConfigT", bound=Options)


@dataclass(frozen=True)
class Done:
    """The step is complete. `progress` is added to the step's."""

    progress: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Continue:
    """Run again after `delay` seconds, from this checkpoint."""

    checkpoint: dict[str, Any] = field(default_factory=dict)
    delay: float = 0


@dataclass(frozen=True)
class Waiting:
    """Something else does the work now, and calls `jobs.steps.wake` when there is more to do."""


Result = Done | Continue | Waiting


class StepFailed(Exception):
    """Fails the step with this sentence. A `Refused` or a `RequestFailed` does the same."""


class Action(Generic[ConfigT]):
    """An executor. Subclass it, and name the subclass with `jobs.registry.register_action`."""

    config_model: type[ConfigT]
    # A template for the job page, rendered with `step` and what `panel_context` returns.
    panel: ClassVar[str] = ""
    # Seconds after which one call of `run` is taken to hang, and its worker is killed.
    deadline: ClassVar[float] = 300

    def run(self, context: Context[ConfigT]) -> Result:
        """Does a slice of the work. After a crash it runs again from the last checkpoint."""
        raise NotImplementedError

    def panel_context(self, step: Job) -> dict[str, Any]:
        return {}

    # The rest is for actions that keep rows of their own.

    def release(self, token: str, blamed: int) -> None:
        """Frees what a delivery had claimed. `blamed` is what it named, if it crashed."""

    def dead(self) -> list[dict[str, Any]]:
        """Items that kept killing their worker, each with `id`, `job_id`, `name` and `error`."""
        return []

    def retry(self, step: Job, item: int | None = None) -> bool:
        """Makes the step's failed items, or one dead item, pending. False if there were none."""
        return False

    def purge(self, step_ids: list[int]) -> None:
        """Deletes these steps' rows in batches, before the steps themselves go."""


@cache
def get(name: str) -> Action[Any]:
    if name not in registry.actions:
        raise Refused(f"The action {name!r} is not installed; add its app to the apps setting")
    action: Action[Any] = import_string(registry.actions[name])()
    return action


def every() -> dict[str, Action[Any]]:
    return {name: get(name) for name in registry.actions}
