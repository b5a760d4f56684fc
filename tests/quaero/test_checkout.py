import pytest

from quaero import checkout, config


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("QUAERO_DATA_DIR", str(tmp_path))
    return tmp_path


def test_a_new_install_keeps_the_checkouts_folder_among_its_settings(folder):
    (folder / "quaero.toml").write_text("[queue]\nconcurrency = 2  # Ours.\n")
    checkout.use_definitions("/one")
    checkout.use_definitions("/another")

    assert (str(config.load().definitions_dir), config.load().queue.concurrency) == ("/one", 2)


def test_an_install_with_definitions_of_its_own_keeps_them(folder):
    (folder / "job_definitions").mkdir()
    checkout.use_definitions("/one")

    assert config.load().definitions_dir == folder / "job_definitions"
