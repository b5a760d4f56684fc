import json

from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from crawler.search import passages
from tests.support.documents import write

CODE = "```sh\n# not a heading\n\n" + "echo one two three\n" * 5 + "```"
ROW = "| " + "cell " * 14 + "| b |"
BLOCKS = ["# Title", "## Part", "word " * 40, "字" * 130, "- a\n- b", CODE]
BLOCKS += [f"| a | b |\n| --- | --- |\n{ROW}\n{ROW}"]


@given(st.lists(st.sampled_from(BLOCKS), max_size=8), st.integers(50, 300))
def test_nothing_is_lost_and_only_code_and_rows_pass_the_size(blocks, size):
    markdown = "\n\n".join(blocks)
    texts = [markdown[passage.start : passage.end] for passage in passages.cut(markdown, [], size)]
    assert "".join("".join(texts).split()) == "".join(markdown.split())
    assert all(len(text) <= size or CODE in text or ROW in text for text in texts)
    for whole in (CODE, ROW):
        assert sum(text.count(whole) for text in texts) == markdown.count(whole)


def test_an_edit_changes_one_hash_and_no_id(api, capfd):
    text = "# Guide\n\nIntro\n\n## Using `pip`\n\nOld\n\n### Deep\n\nMore\n\n## Last\n\nEnd"
    path = f"/api/documents/{write('a', text).pk}/chunks"
    before = api.get(path).json()["chunks"]
    assert (before[1]["anchor"], before[3]["heading_path"]) == ("using-pip", ["Guide", "Last"])
    write("a", text.replace("Old", "New"))
    call_command("export", "--chunks")
    after = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [chunk["id"] for chunk in after] == [chunk["id"] for chunk in before]
    assert [chunk["position"] for chunk in after if chunk not in before] == [1]
    assert api.get(f"{path}?chunk_size=0").status_code == 400
    assert b"using-pip" in api.get("/api/documents/export?chunks=true&format=csv").getvalue()
