import pytest

from crawler import start
from jobs.definitions import store
from jobs.definitions.parsing import parse
from jobs.errors import Conflict, Refused
from jobs.models import Job, JobDefinition

pytestmark = pytest.mark.django_db
URL = "http://127.0.0.1:9/docs/"
KEYS = f'start_urls = ["{URL}"]  # Mine\nexclude_patterns = ["/old"]\nmax_depth = 3\n'
DIALECTS = [
    KEYS,
    f'[[steps]]\naction = "crawl"\n{KEYS}\n[[steps]]\naction = "script"\n',
    f'[[steps]]\naction = "script"\n[[steps]]\ntype = "crawler"\n[steps.config]\n{KEYS}',
    f'[step.fetch]\naction = "crawl"\n{KEYS}',
    f'steps = [{{action = "crawl", config = {{start_urls = "{URL}", max_depth = 3, '
    'exclude_patterns = ["/old"]}}]  # Mine\n',
]


def crawl(url=URL, origin="command", trusted=True, **options):
    return start.save_and_start([url], options, origin, trusted=trusted)


@pytest.mark.parametrize("text", DIALECTS)
def test_options_change_their_keys_of_the_urls_definition_and_no_others(text):
    store.save(parse(text, "mine"), "file", trusted=True)
    job, proposal = crawl(URL.rstrip("/"), max_pages=5, max_depth=None, schedule="0 3 * * *")

    row = JobDefinition.objects.get()
    keys = start.keys_of(row.spec)
    assert (job.definition_id, "# Mine" in row.toml) == ("mine", True)
    assert (keys["start_urls"], keys["exclude_patterns"]) == ([URL], ["/old"])
    assert proposal.changes == (
        "max_depth from 3 to -1",
        "max_pages from 10000 to 5",
        'schedule from none to "0 3 * * *"',
    )


def test_the_same_request_saves_nothing_and_joins_the_job():
    first, _ = crawl(id="mine", tags=["a"])
    del first.snapshot["steps"][0]["config"]["keep_removed"]  # As an earlier release stored it.
    first.save()
    JobDefinition.objects.update(spec=first.snapshot)
    again, proposal = crawl(origin="api", trusted=False, tags=["a"])

    row = JobDefinition.objects.get()
    assert (again, proposal.changes) == (first, ())
    assert (row.origin, row.trusted_origins, row.versions.count()) == (
        "command",
        ["127.0.0.1:9"],
        0,
    )


def test_a_refused_start_changes_nothing():
    crawl(id="mine")
    with pytest.raises(Conflict, match="active job"):
        start.save_and_start([URL], {"max_pages": 1}, "api", trusted=False, resume=False)
    with pytest.raises(Refused, match="auth"):
        crawl(auth={"bearer": None})

    assert (store.get("mine").versions.count(), Job.objects.get(parent=None).is_active) == (0, True)


def test_two_definitions_for_a_url_need_an_id():
    crawl(id="a"), crawl(id="b")
    with pytest.raises(Conflict, match="one of a, b"):
        crawl()
    store.set_enabled("a", False)

    assert crawl()[0].definition_id == "b"


@pytest.mark.parametrize(
    ("hosts", "trusted"), [([], ["127.0.0.1:9"]), (["127.0.0.1:10"], [])], ids=["typed", "other"]
)
def test_the_operator_vouches_only_for_what_was_typed(hosts, trusted):
    crawl(origin="api", trusted=False, allowed_hosts=hosts)
    crawl(max_pages=5)
    assert JobDefinition.objects.get().trusted_origins == trusted

    crawl(origin="api", trusted=False, max_pages=6)
    assert JobDefinition.objects.get().trusted_origins == []


def test_a_url_still_finds_its_definition_after_that_gained_another():
    text = f'start_urls = ["{URL}", "{URL}more/"]'
    store.save(parse(text, start.default_id([URL])), "browser", trusted=True)

    assert crawl()[1].changes == ()
    assert JobDefinition.objects.get().toml == text
