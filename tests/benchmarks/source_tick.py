"""Times the tick with many sources: none due, all due at once, and all queued.

    python -m tests.benchmarks.source_tick [--sources 10000]

It works in a data folder of its own and runs no workers, so nothing is fetched.
QUAERO_TEST_DATABASE=postgresql measures PostgreSQL.
"""

import argparse
import statistics
import sys
import time
from datetime import timedelta

import django

import tests.environment  # noqa: F401

LIMIT_MS = 100


def measure(label, ticks=20):
    """Every chore runs in each tick, however rarely it would come round."""
    from jobs.queue.tick import Tick

    Tick().once()  # The first pays for imports.
    wall, cpu = [], []
    for _ in range(ticks):
        started, cpu_started = time.perf_counter(), time.process_time()
        Tick().once()
        wall.append((time.perf_counter() - started) * 1000)
        cpu.append((time.process_time() - cpu_started) * 1000)
    median = statistics.median(wall)
    print(
        f"{label:12} median {median:6.1f} ms, slowest {max(wall):6.1f} ms, "
        f"median CPU {statistics.median(cpu):6.1f} ms",
        flush=True,
    )
    return median


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sources", type=int, default=10_000)
    count = parser.parse_args().sources
    django.setup()
    from django.core.management import call_command
    from django.utils import timezone

    from jobs import schedules
    from jobs.models import JobDefinition
    from tests.benchmarks import source_copies

    call_command("migrate", verbosity=0)
    source_copies.add(count)
    JobDefinition.objects.update(next_run_at=timezone.now() + timedelta(days=1))
    medians = [measure("none due")]
    JobDefinition.objects.update(next_run_at=timezone.now())
    medians.append(measure("all due"))
    while schedules.start_due():
        pass
    medians.append(measure("all queued"))
    sys.exit(max(medians) >= LIMIT_MS)


if __name__ == "__main__":
    main()
