"""Requests to an Atlassian REST API, and the many ways in which it says "not signed in"."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from crawler.connectors.config import ConnectorConfig
from crawler.policy import link_rules, listings
from jobs.actions import StepFailed
from jobs.outbound.client import Client
from jobs.outbound.errors import RateLimited, RequestFailed
from jobs.outbound.transport import Response
from jobs.outbound.urls import host_of, origin_of
from jobs.utils.text import storable
from jobs.utils.values import describe

MOST_REDIRECTS = 5

Text = Annotated[str, BeforeValidator(lambda value: storable("" if value is None else str(value)))]


class Reply(BaseModel):
    """The part of an answer that we use."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class _Complaint(Reply):
    error_messages: list[Text] = []
    message: Text = ""


ReplyT = TypeVar("ReplyT", bound=Reply)


class NotSignedIn(StepFailed):
    pass


class Rejected(StepFailed):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def may_be_one_item(error: Rejected | RequestFailed) -> bool:
    """Whether one huge, broken or forbidden item could cause this while the service is well."""
    if isinstance(error, Rejected):
        return error.status not in (502, 503)
    return error.code in ("too_large", "timeout", "bad_reply")


class Api:
    def __init__(self, product: str, root: str, config: ConnectorConfig, client: Client) -> None:
        self.product, self.root, self.config, self.client = product, root, config, client
        self.host = host_of(root)
        self.headers = {"Accept": "application/json"}
        if config.auth:
            config.auth.check([root])
            self.headers |= config.auth.headers_for(root)

    def get(self, path: str, shape: type[ReplyT], **params: Any) -> ReplyT:
        url = f"{self.root}/{path}"
        response = self._send(url, self.headers, params)
        self._check(response, url)
        try:
            return shape.model_validate(response.json())
        except RequestFailed:
            raise self.not_signed_in("it answered with a web page; is base_url right?") from None
        except ValidationError as error:
            problem = describe(error)[:300]
            raise StepFailed(f"{self.host} does not answer as {self.product}: {problem}") from None

    def download(self, url: str) -> bytes:
        """Cloud redirects to a signed address on another host, which gets no credentials."""
        target = url
        for _ in range(MOST_REDIRECTS):
            is_ours = origin_of(target) == origin_of(self.root)
            response = self._send(target, (self.headers if is_ours else {}) | {"Accept": "*/*"}, {})
            location = response.headers.get("Location", "") if response.status // 100 == 3 else ""
            following = listings.absolute([location], target) if location else []
            if following and not link_rules.is_sign_in_url(following[0]):
                target = following[0]
                continue
            if not is_ours and not response.ok:  # That says nothing of our sign-in.
                said = f"{host_of(target)} answered HTTP {response.status}"
                raise Rejected(f"{said} for {url}", response.status)
            self._check(response, url)
            return response.body
        raise Rejected(f"{url} redirects more than {MOST_REDIRECTS} times", response.status)

    def _send(self, url: str, headers: dict[str, str], params: dict[str, Any]) -> Response:
        return self.client.request(
            "GET",
            url,
            params=params,
            headers=headers,
            timeout=self.config.request_timeout.total_seconds(),
            retries=self.config.retry_attempts,
            backoff=self.config.retry_backoff.total_seconds(),
        )

    def not_signed_in(self, sign: str) -> NotSignedIn:
        cause = "Check the token, its expiry and its scopes"
        cause = cause if self.config.auth else "The step has no auth"
        return NotSignedIn(f"Not signed in to {self.product} at {self.host} ({sign}). {cause}")

    def _check(self, response: Response, url: str) -> None:
        status, headers = response.status, response.headers
        # With a bad token, Jira may carry on as an anonymous visitor and answer 200.
        reason = headers.get("X-Seraph-LoginReason", "")
        if "FAILED" in reason or "DENIED" in reason:
            raise self.not_signed_in(reason[:100])
        if denied := headers.get("X-Authentication-Denied-Reason"):
            raise self.not_signed_in(denied.partition(";")[0][:100])
        if status == 401:
            raise self.not_signed_in(f"HTTP 401{_explanation(response)}")
        if 300 <= status < 400:
            target = headers.get("Location", "").partition("?")[0][:200]
            raise self.not_signed_in(f"it redirects to {target}; is base_url right?")
        if status == 429 or response.rest:
            wait = response.rest or self.config.retry_backoff.total_seconds() * 30
            raise RateLimited(f"{self.host} is limiting our requests (HTTP {status})", wait)
        if not response.ok:
            message = f"{self.product} answered HTTP {status} for {url}"
            raise Rejected(message + _explanation(response), status)


def _explanation(response: Response) -> str:
    try:
        complaint = _Complaint.model_validate_json(response.body)
        said = " ".join(complaint.error_messages) or complaint.message
    except ValidationError:
        is_text = response.headers.get("Content-Type", "").startswith("text/plain")
        said = storable(response.body[:500].decode(errors="replace").strip()) if is_text else ""
    if response.status in (404, 410):
        return ". Check base_url and deployment"
    return f": {said[:500]}" if said else ""
