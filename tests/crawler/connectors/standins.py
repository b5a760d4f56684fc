"""Stand-ins for Jira and Confluence, with the quirks that their users report."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from tests.support.sites import Reply, json_reply, redirect

LONG_AGO = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
PEOPLE = {"557058:ab-12": "Release <Manager>"}
ACCOUNT_ZONE = timedelta(hours=-11)


@dataclass
class Entry:
    id: int
    group: str = "ENG"
    html: str = "<p>Some text.</p>"
    comments: list = field(default_factory=list)
    updated: datetime = LONG_AGO
    version: int = 1
    files: dict = field(default_factory=dict)  # By id: a name, a media type, bytes and a version.
    broken: bool = False  # Jira cannot load its description.


class StandIn:
    """`before(path, query)` sees each request first, and may answer it."""

    def __init__(self, site, cloud, count, cap=3):
        self.cloud, self.cap = cloud, cap
        self.entries = {n: Entry(n) for n in range(1, count + 1)}
        self.token, self.asked = "good-token", []
        self.before = lambda path, query: None
        self.server = site({"*": self.answer})
        self.downloaded, self.media = [], None
        self.base_url = self.server.url + ("" if cloud else "/context")
        self.prefix = "" if cloud else "/context"

    def edit(self, number, **changes):
        entry = self.entries.setdefault(number, Entry(number))
        vars(entry).update({"updated": datetime.now(UTC), "version": entry.version + 1} | changes)

    def answer(self, seen):
        url = urlsplit(seen.path)
        query = dict(parse_qsl(url.query))
        if download := self.download(url.path.removeprefix(self.prefix), seen):
            return download
        if not url.path.startswith(self.prefix + self.root):
            return json_reply({}, 404)
        path = url.path.removeprefix(self.prefix + self.root)
        self.asked.append((path, query))
        early = self.before(path, query)
        return early or self.route(
            path, query, seen.headers["Authorization"] == f"Bearer {self.token}"
        )

    def download(self, path, seen):
        """Cloud sends its clients on to the `media` server. Data Center serves a file itself."""
        if not (found := re.fullmatch(self.downloads[self.cloud], unquote(path))):
            return None
        if seen.headers["Authorization"] != f"Bearer {self.token}":
            return json_reply({}, 401)
        files = {n: file for entry in self.entries.values() for n, file in entry.files.items()}
        body = next(file[2] for n, file in files.items() if found[1] in (str(n), file[0]))
        self.downloaded.append(body)
        if self.cloud:
            return redirect(f"{self.media.url}/{len(self.downloaded) - 1}?token=signed", 303)
        return Reply(body)

    def matching(self, text):
        entries = [self.entries[number] for number in sorted(self.entries)]
        if groups := re.search(r"(?:project|space) (?:in \((.*?)\)|= (\w+))", text):
            entries = [e for e in entries if e.group in re.findall(r"\w+", groups[1] or groups[2])]
        if since := re.search(r'(?:updated|lastmodified) >= "(.*?)"', text):
            local = datetime.fromisoformat(since[1]).replace(tzinfo=UTC)
            entries = [e for e in entries if e.updated + ACCOUNT_ZONE >= local]
        if number := re.fullmatch(r"id = (\d+)", text):
            entries = [e for e in entries if e.id == int(number[1])]
        return entries


class Jira(StandIn):
    action, scope_key, query_key = "jira", "projects", "jql"
    downloads = (r"/secure/attachment/(\d+)/.+", r"/rest/api/3/attachment/content/(\d+)")

    @property
    def root(self):
        return "/rest/api/3/" if self.cloud else "/rest/api/2/"

    def route(self, path, query, signed_in):
        if path == "myself":
            return json_reply({"displayName": "Reader"}, 200 if signed_in else 401)
        if not signed_in:
            failed = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}
            return json_reply({"issues": [], "total": 0}, headers=failed)
        if path == ("search/jql" if self.cloud else "search"):
            return self.search(query)
        found = re.fullmatch(r"issue/(\d+)(/comment)?", path)
        if not found or not (entry := self.entries.get(int(found[1]))):
            return json_reply({"errorMessages": ["Gone"]}, 410 if path == "search" else 404)
        if not found[2]:
            return self.failure([entry], query) or json_reply(self.issue(entry, query))
        page = entry.comments[int(query["startAt"]) :][: self.cap]
        comments = [self.comment(html) | {"renderedBody": html} for html in page]
        return json_reply({"total": len(entry.comments), "comments": comments})

    def search(self, query):
        if query["jql"].upper().count("ORDER BY") > 1 or "nonsense" in query["jql"]:
            return json_reply({"errorMessages": ["Error in the JQL Query"], "errors": {}}, 400)
        entries = self.matching(query["jql"])
        start = int(query.get("nextPageToken", "t0")[1:] if self.cloud else query.get("startAt", 0))
        end = start + min(self.cap, int(query["maxResults"]))
        if failure := self.failure(entries[start:end], query):
            return failure
        reply = {"issues": [self.issue(entry, query) for entry in entries[start:end]]}
        if not self.cloud:
            return json_reply(reply | {"startAt": start, "total": len(entries)})
        return json_reply(reply | {"nextPageToken": f"t{end}" if end < len(entries) else None})

    def failure(self, entries, query):
        """Without `failFast`, the reply is a 200 that lacks the fields."""
        if query.get("failFast") == "true" and any(entry.broken for entry in entries):
            return json_reply({"errorMessages": ["A field failed to load"]}, 500)
        return None

    def comment(self, html):
        body = {"type": "doc", "version": 1, "content": []} if self.cloud else "wiki *markup*"
        return {"author": {"displayName": "Support"}, "created": "2020-02-03T04:05", "body": body}

    def issue(self, entry, query):
        embedded, total = entry.comments[:2], len(entry.comments)
        fields = {
            "summary": f"Item {entry.id}",
            "updated": entry.updated.isoformat(),
            "status": {"name": "Open"},
            "assignee": None,
            "attachment": [
                {"id": str(n), "filename": name, "mimeType": media_type}
                for n, (name, media_type, *_) in entry.files.items()
            ],
            "comment": {"total": total, "comments": [self.comment(html) for html in embedded]},
        }
        rendered = {
            "description": entry.html,
            "comment": {"total": total, "comments": [{"body": html} for html in embedded]},
        }
        wanted = query["fields"].split(",")
        if entry.broken:
            wanted = [name for name in wanted if name in ("summary", "updated")]
        issue = {"id": str(entry.id), "key": f"{entry.group}-{entry.id}"}
        issue["fields"] = {name: fields[name] for name in wanted if name in fields}
        if query.get("expand") == "renderedFields":
            issue["renderedFields"] = {name: rendered[name] for name in wanted if name in rendered}
        return issue


class Confluence(StandIn):
    action, scope_key, query_key = "confluence", "spaces", "cql"
    downloads = (
        r"/download/attachments/\d+/(.+)",
        r"/wiki/rest/api/content/\d+/child/attachment/att(\d+)/download",
    )

    @property
    def root(self):
        return "/wiki/rest/api/" if self.cloud else "/rest/api/"

    def route(self, path, query, signed_in):
        if path == "user/current":
            return json_reply({"type": "known" if signed_in else "anonymous"})
        if path == "user":
            name = PEOPLE.get(query["accountId" if self.cloud else "key"])
            return json_reply({"type": "known", "displayName": name}, 200 if name else 404)
        if found := re.fullmatch(r"content/(\d+)/child/attachment", path):
            return json_reply(self.attached(self.entries[int(found[1])], int(query["start"])))
        if query["cql"].upper().count("ORDER BY") > 1 or "nonsense" in query["cql"]:
            return json_reply({"statusCode": 400, "message": "Error in the CQL Query"}, 400)
        entries = self.matching(query["cql"]) if signed_in else []
        start = int(query.get("cursor", "c0")[1:] if self.cloud else query.get("start", 0))
        limit = int(query.get("limit", 25))
        end = start + min(self.cap, limit)
        # Data Center's link skips what the cap left out, and is there even on an empty page.
        position = {"cursor": f"c{end}"} if self.cloud else {"start": start + limit}
        link = {"next": f"/rest/api/content/search?{urlencode(query | position)}"}
        results = [self.page(entry, query["expand"].split(",")) for entry in entries[start:end]]
        last = self.cloud and end >= len(entries)
        return json_reply({"results": results, "_links": {} if last else link})

    def attached(self, entry, start):
        results = [
            {
                "id": f"att{n}" if self.cloud else str(n),
                "title": name,
                "version": {"number": version},
                "extensions": {"mediaType": media_type},
                "_links": {"download": f"/download/attachments/{entry.id}/{quote(name)}?api=v2"},
            }
            for n, (name, media_type, _, version) in entry.files.items()
        ][start:]
        links = {"next": "/rest/api/more"} if len(results) > self.cap else {}
        return {"results": results[: self.cap], "_links": links}

    def page(self, entry, expand):
        parts = {
            "version": {"number": entry.version, "when": entry.updated.isoformat()},
            "space": {"key": entry.group},
            "body.storage": {"storage": {"value": entry.html}},
            "children.attachment.version": {"attachment": self.attached(entry, 0)},
        }
        links = {"webui": f"/spaces/{entry.group}/pages/{entry.id}"}
        page = {"id": str(entry.id), "title": f"Item {entry.id}", "_links": links}
        return page | {name.partition(".")[0]: parts[name] for name in expand}


def definition(service, **config):
    step = {
        "action": service.action,
        "base_url": service.base_url,
        "deployment": "cloud" if service.cloud else "datacenter",
        service.scope_key: ["ENG"],
        "auth": {"bearer": "{token}"},
        "rate_limit": 0,
        "retry_backoff": 0,
        "list_all_every": "0s",
    }
    return {"steps": [step | config]}
