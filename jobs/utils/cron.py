"""Five-field cron expressions, in a time zone."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError


def check(expression: str) -> str:
    fields = expression.split()
    if len(fields) != 5:
        raise ValueError("cron needs five fields: minute, hour, day, month and weekday")
    expression = " ".join(fields)
    try:
        next_slot(expression, "UTC", datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f"{expression!r} can never run: {str(error).lower()}") from None
    except StopIteration:
        raise ValueError(f"{expression!r} can never run") from None
    return expression


def check_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f'unknown time zone {name!r}; use a name like "Europe/Paris"') from None


def next_slot(expression: str, zone: str, after: datetime) -> datetime:
    slots = CronSim(expression, after.astimezone(ZoneInfo(zone)))
    # In the hour that the clocks repeat, a slot can be later on the dial and yet already past.
    return next(slot for local in slots if (slot := local.astimezone(UTC)) > after)


def in_words(expression: str) -> str:
    return CronSim(expression, datetime.now(UTC)).explain()
