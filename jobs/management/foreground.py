"""Waits for jobs in a terminal, running workers for them whenever none are alive."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from django.db import connection

from jobs import db, lifecycle
from jobs.errors import Refused
from jobs.management.base import Command
from jobs.models import Job, Status
from jobs.models.jobs import count_in
from jobs.processes import wakeup
from jobs.queue import control, messages, presence
from jobs.queue.supervisor import Supervisor, stop_signals
from jobs.utils.text import printable

UNDER_WAY = (Status.PENDING, Status.RUNNING)
LINE_EVERY = 10  # Seconds between progress lines, when there is no terminal.
LINGER = 20  # The most seconds that our own workers stay on after the jobs have ended.


def run_to_end(command: Command, jobs: list[Job]) -> None:
    """Prints each job when all have stopped. Exits with 1 unless all completed."""
    if control.is_paused():
        command.say(control.why_idle())
    ids = [job.pk for job in jobs]
    ended = _wait(ids)
    for job in ended:
        for note in job.progress.get("notes", []):
            command.say(note)
        if command.as_json:
            command.write_json(job.as_json())
        if job.status == Status.PAUSED:
            command.say(f"Job {job.pk} is paused. Run the same command to resume it.")
        elif job.status != Status.COMPLETED:
            command.say(job.summary())
        elif not command.as_json:
            command.write(job.summary())
    if sum(job.status == Status.COMPLETED for job in ended) < len(ids):
        sys.exit(1)


def _wait(ids: list[int]) -> list[Job]:
    jobs = Job.objects.filter(pk__in=ids).order_by("pk")
    under_way = jobs.filter(status__in=UNDER_WAY)
    supervisor: Supervisor | None = None
    with stop_signals() as interrupted, _progress_bars() as show:
        try:
            while not interrupted:
                try:
                    if supervisor is None and not presence.live():
                        supervisor = Supervisor(temporary=True)
                    show(jobs.all())
                    if not under_way.exists():
                        break
                except db.OUTAGE:
                    connection.close()
                if supervisor:
                    supervisor.watch(0)
                wakeup.job_ended.wait(0.1)
            until = time.monotonic() + LINGER
            while supervisor and not interrupted and time.monotonic() < until and _errands_remain():
                supervisor.watch(0.05)
            for job in under_way:
                with suppress(Refused):  # It ended just now.
                    lifecycle.pause(job)
        finally:
            if supervisor:
                supervisor.stop()
    return list(jobs.all())


def _errands_remain() -> bool:
    """Whether tasks that belong to no job, such as webhooks, are due or under way."""
    errands = messages.ours().filter(job=None, shared=False, dead=False, ready_at__lte=db.now())
    return errands.exists() and not control.is_paused()


def _progress_lines() -> Callable[[Iterable[Job]], None]:
    """For a pipe or a log file, where a bar cannot be redrawn."""
    due = time.monotonic() + LINE_EVERY

    def show(jobs: Iterable[Job]) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LINE_EVERY
            for job in jobs:
                if job.status in UNDER_WAY:
                    print(printable(job.summary()), file=sys.stderr, flush=True)

    return show


@contextmanager
def _progress_bars() -> Iterator[Callable[[Iterable[Job]], None]]:
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    name, counts = (TextColumn(f"{{task.fields[{key}]}}", markup=False) for key in ("job", "text"))
    # No refresh thread: workers are forked from this process.
    options = {"auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
    columns = (name, BarColumn(), counts, TimeElapsedColumn())
    bars = Progress(*columns, console=Console(stderr=True), transient=True, **options)  # type: ignore[arg-type]
    tasks: dict[int, TaskID] = {}

    def show(jobs: Iterable[Job]) -> None:
        for job in jobs:
            if job.pk not in tasks:
                tasks[job.pk] = bars.add_task("", job=printable(job.name[:40]), text="")
            total = count_in(job.progress, "total") or None
            done = (total or 0) - count_in(job.progress, "pending")
            bars.update(tasks[job.pk], total=total, completed=done, text=job.tally() or job.status)
        bars.refresh()

    with bars:
        yield show
