import pytest

from jobs.errors import Refused
from quaero import config


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text):
        (tmp_path / "quaero.toml").write_text(text)
        return config.load()

    monkeypatch.setenv("QUAERO_DATA_DIR", str(tmp_path))
    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('public_url = "localhost:9000"', 'public_url: write it like "https://'),
        ('public_url = "http://localhost:99999"', "public_url: write it like"),
        ('public_url = "https://a.test/quaero"', "with no path"),
        ("[queue]\nconcurency = 2", "'queue.concurency'; did you mean 'queue.concurrency'?"),
        ("concurrency = 2", "did you mean 'queue.concurrency'?"),
        ('[queue]\nproxy = "hunter2"', "'queue.proxy'; did you mean 'proxy'?"),
        ("[qeueu]\nconcurrency = 2", "did you mean 'queue'?"),
        ('proxy = "http://me:hunter2@a.test:99999"', "proxy: write it like"),
        ('proxy = "a.test:port"', "proxy: write it like"),
        ('proxy = "htp://a.test:3128"', "proxy: write it like"),
    ],
)
def test_a_bad_setting_is_refused_with_the_right_way(load, text, message):
    with pytest.raises(Refused) as refusal:
        load(text)

    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_addresses_are_accepted_as_people_write_them(load):
    loaded = load('public_url = "https://A.test:443/"\nproxy = "me:pw@a.test:3128"')

    assert (loaded.public_url, loaded.proxy) == ("https://a.test", "me:pw@a.test:3128")
