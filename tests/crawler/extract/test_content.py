import pytest

from crawler.extract import check_selector
from tests.support.rendering import markdown_of, read

MENU = "".join(f'<li class="item-{n}"><a href="/s{n}">Section {n}</a></li>' for n in range(8))
SENTENCES = [
    "The tide comes in twice a day, and the harbour fills within the hour.",
    "Boats that draw more than two metres should wait outside until the flag is raised.",
    "In winter the channel shifts, so the markers are moved after every storm.",
    "Pilots are available on request, and they board at the outer buoy.",
]
TEXT = "".join(f"<p>{sentence} {sentence}</p>" for sentence in SENTENCES)
BOILERPLATE = ("Section 3", "cookies", "Share on", "rights reserved", "Popular story")


def site_page(content, extra=""):
    return f"""<title>Entering the harbour</title>
        <header class="site-header"><nav><ul>{MENU}</ul></nav></header>
        <div class="cookie-banner"><p>We use cookies. <a href="/ok">Accept</a></p></div>
        {content}
        <aside class="sidebar"><ul><li><a href="/p">Popular story</a></ul></aside>
        {extra}<footer><p>All rights reserved</p></footer>"""


SHARE = '<div class="share-buttons"><a href="/s">Share on a network</a></div>'
BODY = f"<h1>Entering the harbour</h1>{TEXT}<pre>flag --raise</pre>{SHARE}"
# Enough different classes that the learned model decides, not the rules.
BUSY = "".join(f'<div class="widget-{n}"><a href="/w{n}">Section 3</a></div>' for n in range(25))


@pytest.mark.parametrize("extra", ["", BUSY], ids=["plain", "busy"])
@pytest.mark.parametrize("tag", ["main", "article", "div"])
def test_the_text_is_kept_and_the_boilerplate_dropped(tag, extra):
    markdown = markdown_of(site_page(f"<{tag}>{BODY}</{tag}>", extra))
    assert markdown.startswith("# Entering the harbour")
    assert all(text in markdown for text in [*SENTENCES, "flag --raise"])
    assert not [text for text in BOILERPLATE if text in markdown]


def test_a_manual_keeps_its_index_and_sections_named_like_boilerplate():
    content = f'<div role="main"><ul>{MENU}</ul><section id="cookies"><p>Set them.</section></div>'
    markdown = markdown_of('<meta name="generator" content="Sphinx">' + site_page(content, BUSY))
    assert markdown.count("Section 3") == 1
    assert markdown.endswith("Set them.")


def test_a_header_with_the_title_is_the_texts_own():
    assert (
        markdown_of('<div id="header"><h1>Add</h1><p>Adds.</div><p>More')
        == "# Add\n\nAdds.\n\nMore"
    )
    assert markdown_of('<div id="header"><h1><a href="/">Site</a></h1></div><p>More') == "More"


def test_a_page_of_nothing_but_boilerplate_is_not_empty():
    assert "Section 3" in markdown_of(f"<nav><ul>{MENU}</ul></nav>")


def test_selectors_override_the_guess_and_leave_the_links():
    html = site_page(f'<main>{BODY}<p><span class="n">Draft</span></main>')
    page = read(html, content_selector="footer, main, main p", exclude_selectors=["pre", "span.n"])
    assert page.markdown.count(SENTENCES[0]) == 2
    assert "rights reserved" in page.markdown
    assert "flag --raise" not in page.markdown
    assert "Draft" not in page.markdown
    assert "http://a.test/s3" in page.links


def test_a_selector_that_matches_nothing_leaves_the_guess():
    assert markdown_of("<main>Text</main>", content_selector="#gone") == "Text"


@pytest.mark.parametrize("css", ["div >", "a|b", "p::before"])
def test_a_bad_selector_is_named(css):
    with pytest.raises(ValueError, match="is not a usable CSS selector"):
        check_selector(css)


def test_an_application_shell_needs_javascript():
    shell = '<div id="app"></div><noscript>Enable JavaScript</noscript><script src="a"></script>'
    assert read(shell).needs_javascript
    assert not read('<p>JavaScript is a language.</p><script src="a"></script>').needs_javascript


def test_base_applies_to_links_and_markdown():
    page = read('<base href="/v2/"><a href="setup">Setup</a> <a href="http://[your-host]/x">a</a>')
    assert page.links == ["http://a.test/v2/setup"]
    assert page.bad_links == ["http://[your-host]/x"]
    assert page.markdown == "[Setup](http://a.test/v2/setup) a"


def test_metadata_comes_from_tags_and_json_ld():
    page = read(
        """<html lang="en_GB"><title> A\n title </title><link rel="canonical" href="/c">
        <meta name="description" content="About it"><script type="application/ld+json">
        {"@graph": [{"@type": "WebSite", "datePublished": "1999-01-01"},
          {"@type": "Article", "author": {"@id": "#a"}, "datePublished": "2026-05-01",
           "dateModified": "2026-06-01"}, {"@type": "Person", "@id": "#a", "name": "The Desk"}]}
        </script><script type="application/ld+json">{broken</script><p>Text"""
    )
    assert page.title == "A title"
    assert page.metadata == {
        "description": "About it",
        "language": "en-GB",
        "author": "The Desk",
        "published": "2026-05-01",
        "modified": "2026-06-01",
        "canonical_url": "http://a.test/c",
        "content_type": "text/html",
    }


REMARK = "I moored there last summer, and found the pilots very helpful indeed, whatever the hour."
POST = '<div class="comment"><span class="author">Reader {0}</span><p>{0}. {1}</p></div>'
POSTS = "".join(POST.format(number, REMARK) for number in range(8))
TEASER = f'<div class="card"><h3><a href="/o">Another story</a></h3><p>{REMARK}</p></div>'
BELOW = {
    "named": f'<div id="comments">{POSTS}</div>',
    "loose": POSTS,
    "titled": f"<section><h2>8 Kommentare</h2>{f'<div><p>{REMARK}</p></div>' * 8}</section>",
    "other stories": f"<section><h2>Mehr zum Thema</h2>{TEASER * 4}</section>",
}


@pytest.mark.parametrize("extra", ["", BUSY], ids=["plain", "busy"])
@pytest.mark.parametrize("below", BELOW.values(), ids=BELOW)
def test_what_follows_an_article_is_not_part_of_it(below, extra):
    alone = markdown_of(site_page(f"<main><article>{BODY}</article></main>", extra))
    assert markdown_of(site_page(f"<main><article>{BODY}</article>{below}</main>", extra)) == alone


@pytest.mark.parametrize("extra", ["", BUSY], ids=["plain", "busy"])
@pytest.mark.parametrize(
    "start", ["", f'{TEXT}<link rel="canonical" href="/threads/7">'], ids=["posts", "question"]
)
def test_a_forum_keeps_its_posts(start, extra):
    html = site_page(f"<main><h1>Entering the harbour</h1>{start}{POSTS}</main>", extra)
    assert markdown_of(html).count(REMARK) == 8


@pytest.mark.parametrize(
    "section",
    [
        '<section id="comments"><h2>Comments</h2><p>They start with a hash.</section>',
        '<div class="responses"><h2>Responses</h2><p class="meta">They start with a hash.</div>',
        '<h2>Comments</h2><p class="date">Since 2.0<h2>Tags</h2><p>They start with a hash.',
    ],
)
def test_a_section_of_the_text_stays_whatever_it_is_called(section):
    assert markdown_of(f"<h1>Syntax</h1>{TEXT}{section}").endswith("They start with a hash.")
