import json
import shutil

import pytest

from jobs.definitions import files, store
from jobs.definitions.parsing import parse
from jobs.errors import Forbidden
from jobs.models import JobDefinition

pytestmark = pytest.mark.django_db

DOCS = 'start_urls = ["http://10.0.0.5/docs/"]\n'


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "definitions"
    folder.mkdir()
    (folder / "docs.toml").write_text(DOCS)
    assert load(folder) == []
    return folder


def load(*paths, **options):
    return [message for loaded in files.load(paths, **options) for message in loaded.messages()]


def edit_in_browser(text, trusted=True):
    store.save(parse(text, "docs"), "browser", trusted=trusted)


def test_an_unchanged_file_leaves_an_edit_alone(folder):
    edit_in_browser(f'{DOCS}name = "Edited"')
    (folder / "docs.toml").write_bytes(b"\xef\xbb\xbf" + DOCS.replace("\n", "\r\n").encode())
    load(folder)

    assert store.get("docs").name == "Edited"


def test_an_unchanged_file_does_not_switch_a_definition_back_on(folder):
    store.set_enabled("docs", False)
    load(folder)

    assert not store.get("docs").enabled


def test_a_changed_file_wins_and_the_edit_stays_in_the_history(folder):
    edit_in_browser(f'{DOCS}name = "Edited"')
    (folder / "docs.toml").write_text(f'{DOCS}name = "Café 文档"')
    load(folder)

    assert store.get("docs").name == "Café 文档"
    assert "Edited" in store.get("docs").versions.latest("pk").toml


@pytest.mark.parametrize("content", [b"start_urls = [", DOCS.encode("utf-16")])
def test_a_broken_file_leaves_its_last_good_version(folder, content):
    (folder / "docs.toml").write_bytes(content)
    (folder / "other.toml").write_text(DOCS)
    [message] = load(folder)

    assert message.startswith(f"{folder / 'docs.toml'}: ")
    assert (store.get("docs").toml, store.get("docs").enabled) == (DOCS, True)
    assert store.get("other").enabled


def test_a_definition_is_disabled_while_its_file_is_gone(folder):
    text = '[[steps]]\naction = "scan"\n'
    (folder / "docs.toml").write_text(f'schedule = "0 3 * * *"\n{text}')
    load(folder)
    (folder / "docs.toml").rename(folder / "docs.off")
    load(folder / ".." / folder.name)
    gone = store.get("docs")
    (folder / "docs.off").rename(folder / "docs.toml")
    load(folder)

    assert (gone.enabled, gone.next_run_at) == (False, None)
    assert not parse(gone.toml, "docs").definition.enabled
    assert store.get("docs").enabled
    assert store.get("docs").next_run_at


def test_a_missing_folder_disables_nothing(folder):
    shutil.rmtree(folder)

    assert "No such file" in load(folder)[0]
    assert store.get("docs").enabled


def test_another_machine_without_the_file_disables_nothing(folder, monkeypatch):
    (folder / "docs.toml").unlink()
    monkeypatch.setattr("socket.gethostname", lambda: "another")
    load(folder)

    assert store.get("docs").enabled


def test_a_new_id_retires_the_old_one_and_a_new_file_name_does_not(folder):
    (folder / "docs.toml").write_text(f'{DOCS}id = "manual"')
    load(folder)
    (folder / "docs.toml").rename(folder / "renamed.toml")
    load(folder)

    assert dict(JobDefinition.objects.values_list("pk", "enabled")) == {
        "docs": False,
        "manual": True,
    }


def test_a_copied_file_does_not_take_the_id_of_its_original(folder):
    (folder / "a-copy.toml").write_text('id = "docs"\nstart_urls = "https://example.com/"')
    [message] = load(folder)

    assert "a-copy.toml: the id 'docs' is already used by" in message
    assert store.get("docs").toml == DOCS


def test_hidden_and_other_files_are_passed_over(folder):
    for name in ("._docs.toml", "docs.toml~", "notes.txt"):
        (folder / name).write_bytes(b"\0\5")

    assert load(folder) == []


def test_trust_comes_from_the_file_and_an_untrusted_edit_clears_it(folder):
    assert store.get("docs").trusted_origins == ["10.0.0.5:80"]

    edit_in_browser(f"{DOCS}max_depth = 2", trusted=False)
    load(folder)

    assert store.get("docs").trusted_origins == []


def test_a_system_definition_changes_only_through_its_file(folder):
    (folder / "docs.toml").write_text(f'{DOCS}job_type = "system"')
    load(folder)

    with pytest.raises(Forbidden):
        edit_in_browser(DOCS)
    with pytest.raises(Forbidden):
        store.delete("docs", "api")


def test_a_system_definition_can_be_deleted_while_its_file_is_gone(folder):
    (folder / "docs.toml").write_text(f'{DOCS}job_type = "system"')
    load(folder)
    for old, new, system in [("toml", "off", False), ("off", "toml", True), ("toml", "off", False)]:
        (folder / f"docs.{old}").rename(folder / f"docs.{new}")
        load(folder)
        assert store.get("docs").system == system

    store.delete("docs", "api")
    assert not JobDefinition.objects.exists()


@pytest.mark.parametrize("check_only", [False, True])
def test_a_cycle_among_files_is_refused(tmp_path, check_only):
    (tmp_path / "a.toml").write_text(f'{DOCS}post_jobs = ["b"]')
    (tmp_path / "b.toml").write_text('[[steps]]\naction = "run_definition"\ndefinition = "a"')
    (tmp_path / "c.toml").write_text(f'{DOCS}pre_jobs = ["c"]')
    messages = load(tmp_path, check_only=check_only)

    assert [message.rpartition(": ")[2] for message in messages] == ["b -> a -> b", "c -> c"]
    assert JobDefinition.objects.exists() != check_only


def test_the_command_checks_without_a_data_folder(install, tmp_path):
    (tmp_path / "good.toml").write_text(DOCS)
    (tmp_path / "bad.toml").write_text(f"{DOCS}max_dept = 1")
    nowhere = {"QUAERO_DATA_DIR": str(tmp_path / "nowhere")}
    done = install.run("load_definitions", tmp_path, "--check", "--json", status=2, **nowhere)

    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == ["good"]
    assert "bad.toml: step 'crawl': unknown key 'max_dept'; did you mean" in done.stderr
    assert not (tmp_path / "nowhere").exists()
