import pytest
from django.core.management import call_command, get_commands, load_command_class

from jobs import lifecycle
from jobs.management import foreground
from quaero.cli import COMMANDS
from tests.support.documents import write


def help_of(capsys, name, *arguments):
    with pytest.raises(SystemExit):
        load_command_class(get_commands()[name], name).run_from_argv(["quaero", name, *arguments])
    return capsys.readouterr().out


@pytest.mark.parametrize("name", [name.replace("-", "_") for name in COMMANDS])
def test_every_verb_has_a_help_of_its_own(name, capsys):
    overview = help_of(capsys, name, "--help")
    assert "positional arguments:\n  {" not in overview
    for usage, does in load_command_class(get_commands()[name], name).verbs.items():
        own = help_of(capsys, name, usage.split()[0], "--help")
        assert does in overview and own.startswith(f"usage: quaero {name} {usage} [options]")


def test_a_verbs_help_has_only_its_own_options(capsys):
    said = help_of(capsys, "documents", "list", "-h")
    assert ("--limit" in said, "--definition" in said, "--job" in said) == (True, True, False)


def test_a_pipe_gets_a_progress_line_now_and_then(engine, capsys, monkeypatch):
    job = lifecycle.start(engine.define({"steps": [{"action": "script"}]}))
    for seconds, said in [(3600, ""), (0, f"Job {job.pk} (test) pending\n")]:
        monkeypatch.setattr(foreground, "LINE_EVERY", seconds)
        with foreground._progress_bars() as show:
            show([job])
        assert capsys.readouterr().err == said


def test_an_unknown_command_gets_a_suggestion(install):
    assert "Did you mean 'search'?" in install.run("serch", status=2).stderr


def test_a_list_of_documents_takes_a_limit(db, capsys):
    for name in "abc":
        write(name, "Some text.")
    call_command("documents", "list", "--limit", "2", "--json")

    assert len(capsys.readouterr().out.splitlines()) == 2
