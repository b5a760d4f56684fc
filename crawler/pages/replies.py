"""Works out what a response means. It touches neither the network nor the database."""

from contextlib import suppress
from http import HTTPStatus
from string import punctuation
from urllib.parse import quote

from crawler import extract
from crawler.documents.store import Draft
from crawler.models import Document, Kind, Outcome
from crawler.pages.results import FetchResult, Rendered
from crawler.pages.rules import Rules
from crawler.policy import link_rules, listings, robots, stubs, traps
from crawler.policy.codes import Code
from crawler.policy.identity import identity
from jobs.outbound.compression import gunzip
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Response
from jobs.outbound.urls import route_of, without_fragment
from jobs.utils.text import storable

REDIRECTS = (301, 302, 303, 307, 308)
PASSING_TROUBLE = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
LONGEST_FORM = 300  # Characters on a page that is nothing but a sign-in form.
WANTS_SIGN_IN = "The site wants a sign-in; give the crawl credentials in `auth`"
NEEDS_JAVASCRIPT = "The page needs JavaScript to show its content"
MAX_HOPS = 10


def read(result: FetchResult, answer: Response | RequestFailed, rules: Rules) -> FetchResult:
    if isinstance(answer, RequestFailed):
        return result.fail(answer.code, str(answer), retryable=answer.retryable)
    status = answer.status
    result.status, result.size = status, len(answer.body)
    if status in REDIRECTS:
        return _redirect(
            result, answer, _header(answer, "Location"), rules, permanent=status in (301, 308)
        )
    refused = status == 401 or (status == 403 and result.kind == Kind.START)
    if refused and result.is_page and rules.is_signed_in_to(result.url):
        return _sign_in_lapsed(result, f"answered {status_line(status)}")
    if not answer.ok and not (status == 304 and result.conditional_on):
        code = Code.GONE if status in (404, 410) else Code.HTTP
        passing = status in PASSING_TROUBLE or (status >= 500 and result.kind == Kind.ROBOTS)
        return result.fail(code, status_line(status), retryable=passing)
    if result.kind == Kind.ROBOTS:
        result.robots_text = storable(robots.decode(answer.body))
        return result
    if not result.is_page:
        return _read_listing(result, answer.body)
    if result.conditional_on and status == 304:
        return _read_unchanged(result, result.conditional_on, answer)
    return _read_page(result, answer, rules)


def read_rendered(result: FetchResult, answer: Response | RequestFailed, rules: Rules) -> None:
    """For a result that `needs_browser`. What its shell gave is forgotten."""
    result.outcome, result.code, result.reason = Outcome.STORED, "", ""
    result.needs_browser, result.rendered, result.links = False, True, []
    if not isinstance(answer, Rendered):
        read(result, answer, rules)
    elif answer.moved_to:
        _redirect(result, answer, answer.moved_to, rules, permanent=False)
    else:
        read(result, answer, rules)
        if result.code == Code.JAVASCRIPT:
            result.reason = f"Its scripts ran, and showed no content. {answer.trouble}".strip()


def status_line(status: int) -> str:
    with suppress(ValueError):
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    return f"HTTP {status}"


def _header(response: Response, name: str) -> str:
    """Headers arrive decoded as Latin-1, and browsers read URLs in them as UTF-8."""
    value = next(iter(response.headers.getlist(name)), "")
    with suppress(UnicodeError):
        return value.encode("latin-1").decode()
    return value


def _sign_in_lapsed(result: FetchResult, sign: str) -> FetchResult:
    result.links = []
    return result.fail(Code.SIGN_IN, f"The sign-in has lapsed or was refused: {result.url} {sign}")


def _redirect(
    result: FetchResult, response: Response, location: str, rules: Rules, *, permanent: bool
) -> FetchResult:
    targets = listings.absolute([location], result.url)
    if not targets:
        return result.fail(Code.BAD_REDIRECT, f"Redirects to {location[:200]!r}, not a web address")
    # As in a browser, a hash route outlasts a server's redirect.
    inherited = "" if result.rendered or "#" in location else route_of(result.url)
    target = targets[0] + (quote(route_of(location), safe=punctuation) or inherited)
    to_sign_in = link_rules.is_sign_in_url(target) and not link_rules.is_sign_in_url(result.url)
    if to_sign_in and result.is_page and rules.is_signed_in_to(result.url):
        return _sign_in_lapsed(result, f"redirects to {target.partition('?')[0]}")
    result.redirect, result.set_cookies = target, response.headers.getlist("Set-Cookie")
    return result.skip(Code.MOVED if permanent else Code.REDIRECT, f"Redirects to {target[:500]}")


def may_follow(result: FetchResult, hops: int, rules: Rules) -> bool:
    """For a page's redirect, which is the last of so many `hops`. If not, the result has failed."""
    if hops > MAX_HOPS:
        result.fail(Code.REDIRECT_LOOP, f"More than {MAX_HOPS} redirects in a row")
    elif result.kind == Kind.START and not rules.scope.is_on_site(result.redirect):
        # Following it would crawl a site that nobody named.
        elsewhere = f"Redirects to another site; start from {result.redirect} instead"
        to_sign_in = link_rules.is_sign_in_url(result.redirect)
        result.fail(Code.OFFSITE, WANTS_SIGN_IN if to_sign_in else elsewhere)
    return result.outcome != Outcome.FAILED


def fail_as_loop(result: FetchResult) -> None:
    result.fail(Code.REDIRECT_LOOP, f"Redirects in a loop, back to {result.redirect}")


def _read_listing(result: FetchResult, body: bytes) -> FetchResult:
    if body.startswith(b"\x1f\x8b"):
        try:
            body = gunzip(body, listings.MAX_SIZE)
        except RequestFailed as error:
            return result.fail(error.code, str(error))
    result.links, result.sitemaps = listings.read(body, result.url)
    return result


def _read_unchanged(result: FetchResult, stored: Document, response: Response) -> FetchResult:
    """Its links are the stored ones, which the commit adds."""
    result.outcome = Outcome.UNCHANGED
    result.text = traps.Text(stored.text_hash, stored.shape)
    result.feeds = stored.metadata.get("feeds", [])
    if "noindex" in robots.directives(response.headers.getlist("X-Robots-Tag")):
        result.skip(Code.NOINDEX, "The page says noindex")
    return result


def _read_page(result: FetchResult, response: Response, rules: Rules) -> FetchResult:
    config = rules.config
    content_type = response.headers.get("Content-Type", "")
    if result.kind == Kind.START and listings.may_be_one(content_type, response.body):
        _read_listing(result, response.body)
        if result.links or result.sitemaps:
            return result.skip(
                Code.LISTING, "A sitemap or feed: the pages that it lists are crawled"
            )
    url = without_fragment(result.url)
    name = extract.file_name(url, response.headers.get("Content-Disposition", ""))
    if not extract.is_readable(content_type, name):
        return result.skip(Code.NOT_DOCUMENT, f"Not a document: {content_type.split(';')[0][:100]}")
    if response.status not in (200, 203):
        return result.skip(Code.EMPTY, f"{status_line(response.status)} brings no page")
    try:
        page = extract.extract(
            response.body,
            identity(url),
            content_type,
            name=name,
            content_selector=config.content_selector,
            exclude_selectors=config.exclude_selectors,
        )
    except extract.NotADocument as reason:
        return result.skip(Code.NOT_DOCUMENT, str(reason))
    except extract.NoText as reason:
        return result.skip(Code.EMPTY, str(reason))
    except extract.Unreadable as error:
        return result.fail(Code.UNREADABLE, str(error))
    directives = robots.directives([*page.robots, *response.headers.getlist("X-Robots-Tag")])
    if page.refresh_url:
        # A static site, which cannot answer 301, also names the new address as its canonical one.
        moved = page.refresh_url == page.metadata.get("canonical_url")
        return _redirect(result, response, page.refresh_url, rules, permanent=moved)
    if "nofollow" not in directives:
        result.links, result.bad_links, result.feeds = page.links, page.bad_links, page.feeds
        if isinstance(response, Rendered):
            result.links += response.routes
        # Fetched like any link; the two become one document only if they say the same.
        canonical = page.metadata.get("canonical_url", "")
        if canonical.startswith("http") and rules.scope.is_on_site(canonical):
            result.links.append(canonical)
    if _needs_browser(result, page, rules):
        result.needs_browser = True
        return result.skip(Code.JAVASCRIPT, NEEDS_JAVASCRIPT)
    result.has_password_field = page.has_password_field
    result.draft = draft = _draft(page, result, response, rules)
    if draft.text:
        result.text = traps.Text(draft.text_hash, draft.shape)
    return _judge_page(result, page, draft, directives, rules)


def _needs_browser(result: FetchResult, page: extract.Page, rules: Rules) -> bool:
    mode = rules.config.render
    if result.rendered or mode == "never" or page.metadata["content_type"] != "text/html":
        return False
    return mode == "always" or page.needs_javascript or "#" in result.url


def _draft(page: extract.Page, result: FetchResult, response: Response, rules: Rules) -> Draft:
    url = identity(result.url)
    validators = [response.headers.get(name, "") for name in ("ETag", "Last-Modified")]
    etag, last_modified = (v if v.isprintable() and len(v) < 500 else "" for v in validators)
    draft = Draft(url, url, page.title, page.markdown, dict(page.metadata), result.links)
    draft.etag, draft.last_modified, draft.recipe = etag, last_modified, rules.recipe
    draft.anchors = page.anchors
    if isinstance(response, Rendered):
        if response.is_hash_routed:  # The app would take an anchor for a route.
            draft.anchors = ()
        if response.failed_requests:
            draft.metadata["failed_requests"] = response.failed_requests
    draft.shape = traps.shape_of(draft.text, url)
    if result.feeds:
        draft.metadata["feeds"] = result.feeds[:10]
    return draft


def _judge_page(
    result: FetchResult, page: extract.Page, draft: Draft, directives: set[str], rules: Rules
) -> FetchResult:
    text, is_start = stubs.Text(draft.title, draft.text), result.kind == Kind.START
    at_sign_in_url = link_rules.is_sign_in_url(result.url)
    if page.has_password_field and rules.is_signed_in_to(result.url):
        if at_sign_in_url and not is_start:
            return result.skip(Code.SIGN_IN_PAGE, "A sign-in page")
        if stubs.is_sign_in_form(text):
            return _sign_in_lapsed(result, "shows a sign-in form")
    is_form = page.has_password_field and (at_sign_in_url or len(text.body) < LONGEST_FORM)
    if result.redirected and (is_form or (is_start and at_sign_in_url and text.is_short)):
        result.links = []
        return (result.fail if is_start else result.skip)(Code.SIGN_IN_PAGE, WANTS_SIGN_IN)
    # An app cannot answer 404, and often keeps its title when it says so.
    app_lacks_it = result.rendered and len(text.body) < LONGEST_FORM and stubs.is_not_found(text)
    if not is_start and (app_lacks_it or stubs.is_soft_404(text)):
        result.links = []
        return result.skip(
            Code.SOFT_404, "A soft 404, which may be a trap: it says nothing is here"
        )
    if "noindex" in directives:
        return result.skip(Code.NOINDEX, "The page says noindex")
    if rules.scope.is_follow_only(result.url):
        return result.skip(
            Code.FOLLOW_ONLY, "Matches follow_only_patterns: only its links are used"
        )
    if page.needs_javascript:
        return result.skip(Code.JAVASCRIPT, f'{NEEDS_JAVASCRIPT}, and render is "never"')
    if not draft.markdown.strip():
        return result.skip(Code.EMPTY, "The page has no text")
    return result
