import pytest

from crawler.policy import stubs
from crawler.policy.stubs import Text
from tests.support.sites import prose

FIGURES = "# Prices\n\n" + " ".join(map(str, range(1000, 1200)))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (Text("Handling 404 errors", prose(1)), Text("Handling 404 errors", prose(2)), False),
        (Text("Install", prose(1)), Text("Virhe 404", prose(2)), True),
        (Text("Install", prose(1)), Text("Page not found | Docs", prose(2, 300)), True),
        (Text("Install", prose(1, 300)), Text("安装", "请先下载最新的安装包。" * 60), False),
        (Text("安装", "请先下载最新的安装包。" * 8), Text("安装", "请登录后继续。"), True),
        (Text("Prices", FIGURES), Text("Prices", "# Prices\n\nBitte anmelden"), True),
    ],
    ids=["about 404s", "a 404", "a long 404", "translated", "a Chinese wall", "figures"],
)
def test_what_is_a_stub(old, new, expected):
    assert stubs.is_rewrite(old, new)
    assert stubs.is_stub(old, new, has_password_field=False) == expected
