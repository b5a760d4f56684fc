import pytest

from jobs.errors import Refused
from jobs.outbound.cookie_files import pairs_for

LATER = 32_000_000_000
LINES = [
    "# Netscape HTTP Cookie File",
    "",
    f"wiki.example.test\tFALSE\t/\tFALSE\t{LATER}\tplain\ta=b",
    f"#HttpOnly_.example.test\tTRUE\t/\tTRUE\t{LATER}.5\tsecure\t1",
    "WIKI.example.test\tFALSE\t/docs\tFALSE\t0\tsession\t2",
    "wiki.example.test\tFALSE\t/\tFALSE\t\tempty",
    "wiki.example.test\tFALSE\t/\tFALSE\t1000\texpired\t3",
    f"example.test\tFALSE\t/\tFALSE\t{LATER}\tparent_only\t4",
    f".ki.example.test\tTRUE\t/\tFALSE\t{LATER}\tlookalike\t5",
    f"#wiki.example.test\tFALSE\t/\tFALSE\t{LATER}\tcomment\t6",
    "old.test\tFALSE\t/\tFALSE\t1000\texpired\t7",
    "wget.test:8080\tFALSE\t/\tFALSE\t0\tport\t8",
]


@pytest.fixture
def jar(tmp_path):
    path = tmp_path / "cookies.txt"
    path.write_text("\r\n".join(LINES), "utf-8-sig")
    return path


@pytest.mark.parametrize(
    ("url", "pairs"),
    [
        ("https://wiki.example.test", ["session=2", "plain=a=b", "secure=1", "empty="]),
        ("http://wiki.example.test/docs/a", ["session=2", "plain=a=b", "empty="]),
        ("http://wiki.example.test/docs2", ["plain=a=b", "empty="]),
        ("example.test", ["secure=1", "parent_only=4"]),
        ("http://wget.test:8080", ["port=8"]),
    ],
)
def test_only_the_sites_live_cookies_are_taken(jar, url, pairs):
    assert pairs_for(jar, url) == pairs


@pytest.mark.parametrize(("url", "words"), [("old.test", "only expired"), ("a.test", "no cookies")])
def test_a_file_with_nothing_for_the_site_is_refused(jar, url, words):
    with pytest.raises(Refused, match=words):
        pairs_for(jar, url)


def test_a_bad_line_is_named_and_not_quoted(jar):
    jar.write_text("# Comment\na.test FALSE / FALSE 0 name hunter2")

    with pytest.raises(Refused, match="line 2") as caught:
        pairs_for(jar, "a.test")
    assert "hunter2" not in str(caught.value)


def test_the_secrets_command(install, jar):
    def stored():
        return install.query("SELECT name, value, origin FROM jobs_secret ORDER BY name")

    runs = [
        install.run("secrets", "set", "token", "--origin", "a.test/x", input="old"),
        install.run("secrets", "set", "token", input="hunter2\r\n"),
        install.run("secrets", "set", "token", "hunter2", input="", status=2),
        install.run("secrets", "import", "jar", jar, "--origin", "example.test"),
        install.run("secrets", "list", "--json"),
    ]
    assert stored() == [
        ("jar", "secure=1; parent_only=4", "https://example.test"),
        ("token", "hunter2", "https://a.test"),
    ]
    printed = "".join(run.stdout + run.stderr for run in runs)
    assert '"name": "token"' in printed
    assert "hunter2" not in printed and "parent_only" not in printed

    install.run("secrets", "delete", "jar")
    assert len(stored()) == 1
