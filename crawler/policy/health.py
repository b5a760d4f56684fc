"""Slows down for a host that struggles, recovers with it, and knows when to give up."""

from dataclasses import dataclass, field

STRUGGLING = (None, 429, 502, 503, 504)
FIRST_PENALTY = 0.25
LONGEST_PENALTY = 3.0
LONGEST_PENALTY_FOR_429 = 30.0
# Dead is this many failures in a row, on several URLs, for this many seconds.
DEAD_FAILURES, DEAD_URLS, DEAD_SECONDS = 10, 3, 20


@dataclass
class Health:
    penalty: float = 0.0  # Seconds added to the gap between requests.
    failures: int = 0
    _urls: set[str] = field(default_factory=set)
    _first_failure: float = 0.0
    _last_failure: float = 0.0

    def answered(
        self, url: str, status: int | None, started: float, now: float, delay: float
    ) -> None:
        """`status` is None if no answer came."""
        if status not in STRUGGLING:
            self.failures = 0
            self._urls.clear()
            self.penalty = self.penalty * 0.7 if self.penalty > 0.03 else 0
            return
        if len(self._urls) < DEAD_URLS:
            self._urls.add(url)
        if started < self._last_failure:
            return  # Requests that were in flight together are one piece of evidence.
        if not self.failures:
            self._first_failure = now
        self.failures += 1
        self._last_failure = now
        # One broken page is not a struggling host.
        if status == 429 or len(self._urls) > 1:
            longest = LONGEST_PENALTY_FOR_429 if status == 429 else LONGEST_PENALTY
            self.penalty = min(max(self.penalty * 2, FIRST_PENALTY, delay), max(longest, delay))

    @property
    def is_dead(self) -> bool:
        return (
            self.failures >= DEAD_FAILURES
            and len(self._urls) >= DEAD_URLS
            and self._last_failure - self._first_failure >= DEAD_SECONDS
        )
