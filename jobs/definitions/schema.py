"""The one shape that every dialect of definition is read into."""

from datetime import timedelta
from typing import Any, Literal, Self

import regex
from pydantic import Field, field_validator, model_validator

from jobs import actions
from jobs.definitions import leaks
from jobs.definitions.options import Options, Word, Words, suggestion
from jobs.outbound.urls import address_of
from jobs.utils import cron
from jobs.utils.values import Duration

MAX_STEPS = 100


class Step(Options):
    unsupported = {"condition"}

    name: Word
    action: str
    """What the step does, such as `crawl`."""
    description: str = ""
    on_error: Literal["continue", "fail", "retry", "fatal"] = "continue"
    """Whether the step is retried, and later steps run, after it fails."""
    depends: Words = []
    """Steps that must complete first."""
    always_run: bool = False
    """Run even after a failure."""
    config: dict[str, Any] = {}
    """The action's own keys."""

    def options(self) -> Options:
        model: type[Options] = actions.get(self.action).config_model
        return model.model_validate(self.config)


class ErrorTolerance(Options):
    max_child_failures: int = Field(0, ge=0)
    """How many pages, items and steps may fail before `failure_action`. 0 is no limit."""
    failure_action: Literal["stop_all", "continue", "mark_warning"] = "stop_all"


class Definition(Options):
    unsupported = {"extension", "url_patterns"}

    id: Word
    """Defaults to the file's name."""
    name: str = Field(min_length=1, max_length=200)
    description: str = ""
    type: str = ""
    """A label; the steps decide what runs."""
    job_type: Literal["user", "system"] = "user"
    """A system definition changes only through its file."""
    enabled: bool = True
    schedule: str = Field("", max_length=200)
    """Five-field cron. Empty means that it runs on request."""
    timezone: str = "UTC"
    auto_start: bool = False
    """Run once whenever `serve` or `workers` starts."""
    timeout: Duration = timedelta(0)
    """The most running time that a job may take."""
    priority: int = Field(50, ge=0, le=100)
    """Higher goes first."""
    tags: Words = []
    """Copied to every document."""
    pre_jobs: Words = []
    """Definitions that must complete before the first step."""
    post_jobs: Words = []
    """Definitions to run after every step has completed."""
    error_tolerance: ErrorTolerance = Field(default_factory=ErrorTolerance)
    config: dict[str, Any] = {}
    """Free values that steps use as "{config.key}"."""
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)

    @field_validator("id")
    @classmethod
    def _check_id(cls, value: str) -> str:
        # Unlike `re`, this counts the vowel marks of Indic scripts and Thai as letters.
        if not regex.fullmatch(r"\w[\w.-]*", value):
            raise ValueError("use only letters, digits, dots, hyphens and underscores")
        return value

    @field_validator("config")
    @classmethod
    def _check_config(cls, values: dict[str, Any]) -> dict[str, Any]:
        for key, value in values.items():
            leaks.refuse(key, value)
        return values

    @field_validator("schedule")
    @classmethod
    def _check_schedule(cls, value: str) -> str:
        return cron.check(value) if value.strip() else ""

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, value: str) -> str:
        return cron.check_zone(value.strip() or "UTC")

    @model_validator(mode="after")
    def _order_steps(self) -> Self:
        """Keeps the file's order, except that a step follows those it depends on."""
        names = [step.name for step in self.steps]
        for step in self.steps:
            if names.count(step.name) > 1:
                raise ValueError(f"two steps are named {step.name!r}; give each its own name")
            if unknown := min(set(step.depends) - set(names), default=""):
                hint = suggestion(unknown, names)
                raise ValueError(f"step {step.name!r} depends on unknown step {unknown!r}{hint}")
        ordered: dict[str, Step] = {}
        while waiting := [step for step in self.steps if step.name not in ordered]:
            ready = next((step for step in waiting if ordered.keys() >= set(step.depends)), None)
            if ready is None:
                cycle = ", ".join(step.name for step in waiting)
                raise ValueError(f"steps depend on each other in a cycle: {cycle}")
            ordered[ready.name] = ready
        self.steps = list(ordered.values())
        return self

    def named_origins(self) -> list[str]:
        urls = [url for step in self.steps for url in step.options().named_urls()]
        return sorted({address_of(url) for url in urls})

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
