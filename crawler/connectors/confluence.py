"""The `confluence` action. Cloud and Data Center share the CQL search, but page it differently."""

from collections.abc import Iterator
from datetime import datetime
from html import escape
from typing import Any
from urllib.parse import parse_qsl, quote

from django.core.cache import cache
from pydantic import Field

from crawler.connectors.api import Api, NotSignedIn, Rejected, Reply, Text
from crawler.connectors.config import ConfluenceConfig, all_of, one_of
from crawler.connectors.connector import (
    Article,
    Attachment,
    Cursor,
    Item,
    ResultPage,
    changed_since,
)
from crawler.connectors.storage import mentions, to_html
from crawler.connectors.sync import SyncAction
from crawler.hashing import short_hash
from jobs.actions import StepFailed
from jobs.outbound.client import Client
from jobs.outbound.urls import origin_of

WITH_BODY = "body.storage,version,space"
WITH_ATTACHMENTS = "space,children.attachment.version"
MOST_EMBEDDED = 25
MOST_MENTIONS = 200  # On one page, as each costs a request.
NAMES_KEPT = 6 * 3600


class User(Reply):
    type: Text = ""
    display_name: Text = ""


class Version(Reply):
    number: int
    when: Text = ""
    by: User | None = None


class Storage(Reply):
    value: Text


class Body(Reply):
    storage: Storage | None = None


class Space(Reply):
    key: Text = ""


class Links(Reply):
    webui: Text = ""
    next: Text = ""
    download: Text = ""


class FileFacts(Reply):
    media_type: Text = ""


class Attached(Reply):
    id: str = Field(pattern=r"^(att)?\d{1,20}$")
    title: Text
    version: Version
    extensions: FileFacts = FileFacts()
    links: Links = Field(Links(), alias="_links")


class Attachments(Reply):
    results: list[Attached]
    links: Links = Field(Links(), alias="_links")


class Children(Reply):
    attachment: Attachments | None = None


class Page(Reply):
    id: str = Field(pattern=r"^\d{1,20}$")
    title: Text
    version: Version
    space: Space = Space()
    body: Body = Body()
    children: Children = Children()
    links: Links = Field(Links(), alias="_links")


class Found(Reply):
    results: list[Page]
    links: Links = Field(Links(), alias="_links")


class Confluence:
    def __init__(self, config: ConfluenceConfig, client: Client) -> None:
        self.config = config
        self.site = config.base_url.rstrip("/")
        root = (config.api_url or self.site).rstrip("/")
        if config.is_cloud:
            self.site = f"{origin_of(config.base_url)}/wiki"
            root = f"{root.removesuffix('/wiki')}/wiki" if config.api_url else self.site
        kinds = "type in (page, blogpost)" if config.cql else "type = page"
        self.query = all_of(kinds, one_of("space", config.spaces), config.cql)
        self.recipe = "3"
        self.api = Api("Confluence", f"{root}/rest/api", config, client)

    def check_sign_in(self) -> None:
        try:
            if self.config.auth and self.api.get("user/current", User).type == "anonymous":
                raise self.api.not_signed_in("it takes us for an anonymous visitor")
        except Rejected as error:  # Cloud can answer a bad credential with 403.
            raise (self.api.not_signed_in(str(error)) if error.status == 403 else error) from None

    def result_page(self, cursor: Cursor, since: datetime | None, *, content: bool) -> ResultPage:
        cql = all_of(self.query, changed_since("lastmodified", since))
        ours = {
            "cql": f"{cql} ORDER BY created ASC",
            "expand": WITH_BODY if content else "version",
            "limit": 50 if content else 250,
        }
        if self.config.attachments:
            ours["expand"] = f"{ours['expand']},{WITH_ATTACHMENTS}"
        found = self.api.get("content/search", Found, **ours, **cursor)
        # Moving a page changes its address but not its version.
        items = [Item(p.id, f"{p.version.number} {p.links.webui}", p) for p in found.results]
        if self.config.attachments:
            items += (item for page in found.results for item in self._attachments(page))
        if not self.config.is_cloud:
            # Here `next` skips rows when the server caps the page, so we count them ourselves.
            start = cursor.get("start", 0) + len(found.results)
            return ResultPage(items, {"start": start} if items else None)
        # Only the link's query: its path lacks a gateway's prefix.
        theirs = parse_qsl(found.links.next.partition("?")[2])
        position = {name: value for name, value in theirs if name in ("cursor", "start", "next")}
        if found.links.next and not position:
            raise StepFailed(f"{self.api.host} links to a next page without saying where it starts")
        return ResultPage(items, position or None)

    def _attachments(self, page: Page) -> Iterator[Item]:
        for each in self._attached_to(page):
            path = f"download/attachments/{page.id}/{quote(each.title, safe='')}"
            # Cloud no longer takes API tokens at the address that people use.
            source = f"{self.api.root}/content/{page.id}/child/attachment/{each.id}/download"
            if not self.config.is_cloud:
                base = self.api.root.removesuffix("/rest/api")
                source = f"{base}/{(each.links.download or path).lstrip('/')}"
            metadata = _facts(page, each.version) | {"attached_to": self._url_of(page)}
            url = f"{self.site}/{path}"
            file = Attachment(each.title, each.extensions.media_type, url, source, metadata)
            if file.is_readable:
                stamp = f"{each.version.number} {path} {page.links.webui}"
                yield Item(f"att{each.id.removeprefix('att')}", stamp, attachment=file)

    def _attached_to(self, page: Page) -> list[Attached]:
        """A search embeds only the first few."""
        embedded = page.children.attachment
        if embedded and not embedded.links.next and len(embedded.results) < MOST_EMBEDDED:
            return embedded.results
        found: dict[str, Attached] = {}
        path = f"content/{page.id}/child/attachment"
        while True:
            more = self.api.get(path, Attachments, expand="version", start=len(found), limit=200)
            new = {each.id: each for each in more.results if each.id not in found}
            found |= new
            if not new or not more.links.next:
                return list(found.values())

    def _url_of(self, page: Page) -> str:
        path = page.links.webui or f"pages/viewpage.action?pageId={page.id}"
        return f"{self.site}/{path.lstrip('/')}"

    def read(self, item: Item) -> Article | None:
        page: Page | None = item.content
        if not (page and page.body.storage):
            found = self.api.get("content/search", Found, cql=f"id = {item.id}", expand=WITH_BODY)
            page = next(iter(found.results), None)
        if not (page and page.body.storage):
            return None
        storage = page.body.storage.value
        users = mentions(storage, "account-id" if self.config.is_cloud else "userkey")
        names = {user: self._name_of(user) for user in users[:MOST_MENTIONS]}
        body = to_html(storage, self.site, page.space.key, page.id, names)
        html = f"<h1>{escape(page.title)}</h1>{body}"
        return Article(self._url_of(page), page.title, html, _facts(page, page.version))

    def _name_of(self, user: str) -> str:
        """Empty for someone who has left, or whose profile this account may not see."""
        key = f"confluence:{short_hash(repr((self.api.root, self.api.headers, user)))}"
        if (name := cache.get(key)) is None:
            parameter = "accountId" if self.config.is_cloud else "key"
            try:
                name = self.api.get("user", User, **{parameter: user}).display_name
            except NotSignedIn:
                if self.config.auth:
                    raise
            except Rejected as error:
                if error.status >= 500:
                    raise
            cache.set(key, name or "", NAMES_KEPT)
        return name or ""


def _facts(page: Page, version: Version) -> dict[str, Any]:
    facts = {"space": page.space.key, "version": version.number, "modified": version.when}
    return facts | {"author": version.by.display_name if version.by else ""}


class ConfluenceAction(SyncAction[ConfluenceConfig]):
    config_model = ConfluenceConfig

    def connect(self, config: ConfluenceConfig, client: Client) -> Confluence:
        return Confluence(config, client)
