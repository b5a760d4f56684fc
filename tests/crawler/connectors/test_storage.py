import pytest

from crawler.connectors.storage import to_html
from crawler.extract import extract

SITE = "https://wiki.test"


def macro(name, body="", /, **parameters):
    given = "".join(
        f'<ac:parameter ac:name="{k}">{v}</ac:parameter>' for k, v in parameters.items()
    )
    return f'<ac:structured-macro ac:name="{name}">{given}{body}</ac:structured-macro>'


def code(text):
    return f"<ac:plain-text-body><![CDATA[{text}]]></ac:plain-text-body>"


def rich(html):
    return f"<ac:rich-text-body>{html}</ac:rich-text-body>"


def task(status, text):
    return (
        f"<ac:task><ac:task-id>7</ac:task-id><ac:task-status>{status}</ac:task-status>"
        f"<ac:task-body>{text}</ac:task-body></ac:task>"
    )


CASES = [
    ("", ""),
    (
        macro("view-file", name='<ri:attachment ri:filename="Plan.pdf" />', height="250"),
        f"[Plan.pdf]({SITE}/download/attachments/42/Plan.pdf)",
    ),
    (
        macro("code", code("a]]]]><![CDATA[>b <ac:x/>"), title="T"),
        "**T**\n\n```\na]]>b <ac:x/>\n```",
    ),
    (macro("noformat", code("\x1b[1mlog")), "```\n[1mlog\n```"),
    (macro("info", rich("<p>Mind</p>" + macro("code", code("x")))), "> Mind\n>\n> ```\n> x\n> ```"),
    (macro("expand", rich("<p>Inside</p>"), title="More"), "**More**\n\nInside"),
    ('<ac:structured-macro ac:name="toc" /><p>After&nbsp;it</p>', "After it"),
    (f"<p>Is {macro('status', colour='Red', title='LATE')} now</p>", "Is LATE now"),
    (f"<p>See {macro('jira', serverId='abc', key='ENG-1')}.</p>", "See ENG-1."),
    (
        '<p><ac:link><ri:page ri:content-title="Set up" /></ac:link> first</p>',
        f"[Set up]({SITE}/display/ENG/Set+up) first",
    ),
    (
        '<p><ac:link><ri:page ri:space-key="OPS" ri:content-title="A"/><ac:plain-text-link-body>'
        "<![CDATA[this & that]]></ac:plain-text-link-body></ac:link></p>",
        f"[this & that]({SITE}/display/OPS/A)",
    ),
    (
        '<ac:image ac:alt="Plan"><ri:attachment ri:filename="a b.png" /></ac:image>',
        f"![Plan]({SITE}/download/attachments/42/a%20b.png)",
    ),
    (
        '<ac:image ac:alt="Plan"><ri:attachment ri:filename="a.png" />'
        "<ac:caption><p>Failover path</p></ac:caption></ac:image>",
        f"![Plan]({SITE}/download/attachments/42/a.png)\n\nFailover path",
    ),
    (
        '<p><ac:emoticon ac:name="tick" /> <ac:emoticon ac:name="cross" /> '
        '<ac:emoticon ac:name="warning" /> '
        '<ac:emoticon ac:name="blue-star" ac:emoji-fallback="🎉" /></p>',
        "✓ ✗ (warning) 🎉",
    ),
    (
        f"<ac:task-list>{task('complete', 'Ship')}{task('incomplete', 'Tell')}</ac:task-list>",
        "- ☑ Ship\n- ☐ Tell",
    ),
    (
        '<p>By <time datetime="2026-01-02" /> <ac:placeholder>Type</ac:placeholder></p>',
        "By 2026-01-02",
    ),
    (
        "<ac:layout><ac:layout-section><ac:layout-cell><h2>Left</h2></ac:layout-cell>"
        "<ac:layout-cell><p>Right</p></ac:layout-cell></ac:layout-section></ac:layout>",
        "## Left\n\nRight",
    ),
    (
        '<ac:adf-extension><ac:adf-node type="panel"><ac:adf-attribute key="panel-type">note'
        "</ac:adf-attribute><ac:adf-content><p>Once</p></ac:adf-content></ac:adf-node>"
        "<ac:adf-fallback><div><p>Once</p></div></ac:adf-fallback></ac:adf-extension>",
        "Once",
    ),
]


@pytest.mark.parametrize(("storage", "markdown"), CASES, ids=range(len(CASES)))
def test_storage_format_becomes_markdown(storage, markdown):
    html = to_html(storage, SITE, "ENG", "42", {}).encode()
    page = extract(html, f"{SITE}/", "text/html; charset=utf-8", content_selector="body")

    assert page.markdown.strip() == markdown
