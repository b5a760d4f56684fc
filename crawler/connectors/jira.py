"""The `jira` action: issues with their comments, from Cloud or Data Center."""

import re
from collections.abc import Iterator
from datetime import datetime
from html import escape
from urllib.parse import quote

from pydantic import Field

from crawler.connectors.api import Api, Rejected, Reply, Text
from crawler.connectors.config import JiraConfig, all_of, one_of
from crawler.connectors.connector import (
    Article,
    Attachment,
    Cursor,
    Item,
    ResultPage,
    changed_since,
)
from crawler.connectors.sync import SyncAction
from crawler.extract import Unreadable
from jobs.outbound.client import Client
from jobs.outbound.transport import MAX_SIZE
from jobs.outbound.urls import origin_of

FIELDS = "summary,description,issuetype,status,priority,assignee,reporter,labels,created,updated"
_CODE_PANEL = re.compile(r'<pre class="code-([\w+#-]+)')


class Named(Reply):
    """A person, a status or the like."""

    name: Text = ""
    display_name: Text = ""

    def __str__(self) -> str:
        return self.display_name or self.name


class Comment(Reply):
    author: Named | None = None
    created: Text = ""
    body: Text = ""
    rendered_body: Text = ""


class Comments(Reply):
    total: int = 0
    comments: list[Comment] = []


class Attached(Reply):
    id: str = Field(pattern=r"^\d{1,20}$")
    filename: Text
    mime_type: Text = ""
    created: Text = ""
    author: Named | None = None


class Fields(Reply):
    summary: Text = ""
    created: Text = ""
    updated: Text = ""
    issuetype: Named | None = None
    status: Named | None = None
    priority: Named | None = None
    assignee: Named | None = None
    reporter: Named | None = None
    labels: list[Text] | None = None
    comment: Comments | None = None
    attachment: list[Attached] | None = None


class RenderedFields(Reply):
    description: Text = ""
    comment: Comments | None = None


class Issue(Reply):
    id: str = Field(pattern=r"^\d{1,20}$")
    key: Text
    fields: Fields
    rendered_fields: RenderedFields | None = None


class Found(Reply):
    issues: list[Issue]
    next_page_token: str | None = None
    total: int | None = None


class Jira:
    def __init__(self, config: JiraConfig, client: Client) -> None:
        self.config = config
        self.site = origin_of(config.base_url) if config.is_cloud else config.base_url.rstrip("/")
        self.query = all_of(one_of("project", config.projects), config.jql)
        self.recipe = f"1 {config.comments}"
        self._base = (config.api_url or self.site).rstrip("/")
        root = f"{self._base}/rest/api/{3 if config.is_cloud else 2}"
        self.api = Api("Jira", root, config, client)
        fields = f"{FIELDS},comment" if config.comments else FIELDS
        self._content = {"fields": fields, "expand": "renderedFields"}
        if config.is_cloud:  # Or it answers 200 without the fields that it failed to load.
            self._content["failFast"] = "true"

    def check_sign_in(self) -> None:
        if self.config.auth:
            self.api.get("myself", Named)

    def result_page(self, cursor: Cursor, since: datetime | None, *, content: bool) -> ResultPage:
        jql = all_of(self.query, changed_since("updated", since))
        wanted = dict(self._content) if content else {"fields": "updated"}
        if self.config.attachments:
            wanted["fields"] += ",attachment"
        found = self.api.get(
            "search/jql" if self.config.is_cloud else "search",
            Found,
            jql=f"{jql} ORDER BY created ASC, key ASC",
            maxResults=100 if content else 1000,
            **wanted,
            **cursor,
        )
        items = [
            Item(issue.id, f"{issue.key} {issue.fields.updated}", issue if content else None)
            for issue in found.issues
        ]
        items += (item for issue in found.issues for item in self._attachments(issue))
        if self.config.is_cloud:
            token = found.next_page_token
            return ResultPage(items, {"nextPageToken": token} if token else None)
        start = cursor.get("startAt", 0) + len(found.issues)  # The server may have capped the page.
        more = items and (found.total is None or start < found.total)
        return ResultPage(items, {"startAt": start} if more else None)

    def _attachments(self, issue: Issue) -> Iterator[Item]:
        for each in issue.fields.attachment or []:
            path = f"secure/attachment/{each.id}/{quote(each.filename, safe='')}"
            source = f"{self.api.root}/attachment/content/{each.id}"
            if not self.config.is_cloud:
                source = f"{self._base}/{path}"
            metadata = {"key": issue.key, "project": issue.key.rpartition("-")[0]}
            metadata |= {"author": str(each.author or ""), "published": each.created}
            metadata["attached_to"] = f"{self.site}/browse/{quote(issue.key)}"
            url = f"{self.site}/{path}"
            file = Attachment(each.filename, each.mime_type, url, source, metadata)
            if file.is_readable:  # Its bytes never change, but its issue's key may.
                yield Item(f"att{each.id}", issue.key, attachment=file)

    def read(self, item: Item) -> Article | None:
        try:
            issue = item.content or self.api.get(f"issue/{item.id}", Issue, **self._content)
            return self._article(issue, self._comments(issue))
        except Rejected as error:
            if error.status == 404:
                return None
            raise

    def _comments(self, issue: Issue) -> list[Comment]:
        if not self.config.comments or not (embedded := issue.fields.comment):
            return []
        rendered = issue.rendered_fields and issue.rendered_fields.comment
        as_html = rendered.comments if rendered else []
        if len(embedded.comments) == len(as_html) >= embedded.total:
            pairs = zip(embedded.comments, as_html, strict=True)
            return [plain.model_copy(update={"rendered_body": html.body}) for plain, html in pairs]
        # A search embeds only some of an issue's comments.
        comments: list[Comment] = []
        size, path = 0, f"issue/{issue.id}/comment"
        params = {"maxResults": 100, "orderBy": "created", "expand": "renderedBody"}
        while True:
            page = self.api.get(path, Comments, startAt=len(comments), **params)
            comments += page.comments
            if not page.comments or len(comments) >= page.total:
                return comments
            size += sum(len(comment.rendered_body) + 100 for comment in page.comments)
            if size > MAX_SIZE:
                raise Unreadable(f"Its comments are over the limit of {MAX_SIZE:,} characters")

    def _article(self, issue: Issue, comments: list[Comment]) -> Article:
        fields, title = issue.fields, f"{issue.key}: {issue.fields.summary}"
        given = {
            "type": fields.issuetype,
            "status": fields.status,
            "priority": fields.priority,
            "assignee": fields.assignee,
            "reporter": fields.reporter,
            "labels": ", ".join(fields.labels or []),
        }
        facts = {name: str(value) for name, value in given.items() if value}
        parts = [f"<h1>{escape(title)}</h1><ul>"]
        parts += [f"<li>{name.title()}: {escape(value)}</li>" for name, value in facts.items()]
        parts.append(f"</ul><div>{(issue.rendered_fields or RenderedFields()).description}</div>")
        if comments:
            parts.append("<h2>Comments</h2>")
        for comment in comments:
            heading = escape(f"{comment.author or 'Anonymous'}, {comment.created[:10]}")
            parts.append(f"<h3>{heading}</h3><div>{comment.rendered_body}</div>")
        html = _CODE_PANEL.sub(r'<pre class="language-\1', "".join(parts))
        metadata = facts | {"key": issue.key, "project": issue.key.rpartition("-")[0]}
        metadata |= {"published": fields.created, "modified": fields.updated}
        return Article(f"{self.site}/browse/{quote(issue.key)}", title, html, metadata)


class JiraAction(SyncAction[JiraConfig]):
    config_model = JiraConfig

    def connect(self, config: JiraConfig, client: Client) -> Jira:
        return Jira(config, client)
