import pytest

from jobs import attention, lifecycle
from jobs.errors import Conflict
from jobs.sources import editing, fields, runs

URL = "http://127.0.0.1:9/"


@pytest.mark.parametrize(
    ("typed", "rate"), [("2", 2), ("2.0", 2), ("0.1", "10000ms"), ("2.5", "400ms"), ("2s", "2s")]
)
def test_a_typed_number_is_requests_a_second(typed, rate):
    assert fields.typed_rate(typed) == rate


def test_an_update_makes_no_twin(db):
    editing.create({"url": URL, "name": "a"}, trusted=False)
    other = editing.create({"url": URL, "name": "b"}, trusted=False)

    with pytest.raises(Conflict, match="already has that name and URL"):
        editing.update(other, {"name": "a"}, trusted=False)


def test_a_paused_job_blocks_its_source(db):
    lifecycle.pause(runs.run_now(editing.create({"url": URL}, trusted=False)))

    assert [concern.code for concern in attention.concerns()] == ["blocked"]
