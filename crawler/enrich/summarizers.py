"""The two ways to a summary: an OpenAI-compatible server, or the text's own sentences."""

import re
from typing import Any

from django.conf import settings

from crawler.enrich.config import DEFAULT_PROMPT, SummarizeConfig
from crawler.enrich.words import Prose
from crawler.search.text import plain_text
from jobs.actions import StepFailed
from jobs.errors import Refused
from jobs.outbound import secrets
from jobs.outbound.client import Client
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Response
from jobs.utils.text import storable

BACKOFF = 2.0
LONGEST_SUMMARY = 20_000
# Without it, small models go on writing a text that was cut, instead of summarizing it.
REMINDER = "\n\n---\nSummarize the text above in two or three sentences."
# How OpenAI, llama.cpp, Ollama, vLLM and Gemini each say that the prompt did not fit.
_TOO_LONG = re.compile(r"context[ _](length|size|window)|token count|too long", re.IGNORECASE)
_THINKING = re.compile(r"\A.*</think>|\A\s*<think>.*", re.DOTALL)


class NoSummary(Exception):
    """This text got no summary, though the next one may."""


class Extractive:
    labels = {"summary_method": "extractive", "summary_model": ""}
    recipe = "extractive"
    credit = "Extractive summary: sentences picked from the sources, with no language model."

    def summarize(self, parts: list[tuple[str, str]]) -> str:
        """Each part is a title and Markdown."""
        if len(parts) > 1:  # Or the longest part would crowd out the rest.
            parts = [(title, Prose(text).summary()) for title, text in parts]
        if summary := Prose("\n\n".join(text for _, text in parts)).summary():
            return summary
        raise NoSummary("It has no sentences to pick from")


class Model:
    def __init__(self, config: SummarizeConfig, client: Client) -> None:
        llm = settings.QUAERO.llm
        self.config, self.client = config, client
        self.url = f"{llm.base_url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self.name = config.model or llm.model
        self.key = secrets.reveal(config.api_key, self.url) if config.api_key else llm.api_key
        self.room, self.cap_name = config.room, "max_tokens"
        self.labels = {"summary_method": "model", "summary_model": self.name}
        self.recipe = repr((self.name, config.system_prompt, config.room, config.content_limit))
        self.credit = f"Written by {self.name or 'a language model'}."

    def summarize(self, parts: list[tuple[str, str]]) -> str:
        """Each part is a title and Markdown. All are cut alike to fit the window."""
        room = self.room
        while True:
            text = self._fit(parts, room)
            response = self._post(text)
            error = "" if response.ok else self._error(response)
            if self._overflowed(response, error) and len(text.encode()) >= 400:
                room = len(text.encode()) // 2
                continue
            if response.ok:
                return _read_summary(response)
            if response.status == 400 and self.cap_name == "max_tokens" and "max_tokens" in error:
                self.cap_name = "max_completion_tokens"  # OpenAI's reasoning models insist.
                continue
            message = f"The model's server answered HTTP {response.status}: {error}"
            about_this_text = response.status in (400, 413, 422, 500)
            raise NoSummary(message) if about_this_text else StepFailed(message)

    def _overflowed(self, response: Response, error: str) -> bool:
        if not response.ok:
            too_long = response.status == 400 and bool(_TOO_LONG.search(error))
            return too_long or response.status == 413
        # llama.cpp takes a prompt that only just fits, and cuts the reply off at the window's end.
        try:
            reply = response.json()
            early = reply["usage"]["completion_tokens"] < self.config.max_tokens
            return bool(early and reply["choices"][0]["finish_reason"] == "length")
        except (RequestFailed, LookupError, TypeError):
            return False

    def _fit(self, parts: list[tuple[str, str]], room: int) -> str:
        share, limit = room // len(parts) - 2, self.config.content_limit or None
        texts = (f"{title}\n\n{plain_text(text)[:limit]}".strip() for title, text in parts)
        return "\n\n".join(text.encode()[:share].decode(errors="ignore") for text in texts)

    def _post(self, text: str) -> Response:
        config = self.config
        if config.system_prompt == DEFAULT_PROMPT:
            text += REMINDER
        messages = [("system", config.system_prompt), ("user", text)]
        body: dict[str, Any] = {
            "model": self.name or None,
            "messages": [{"role": role, "content": content} for role, content in messages],
            self.cap_name: config.max_tokens,
            "temperature": config.temperature,
        }
        try:
            return self.client.request(
                "POST",
                self.url,
                headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
                json={key: value for key, value in body.items() if value is not None},
                timeout=config.request_timeout.total_seconds(),
                retries=2,
                backoff=BACKOFF,
            )
        except RequestFailed as error:
            kind = NoSummary if error.code == "timeout" else StepFailed
            raise kind(f"The model's server did not answer: {error}") from None

    def _error(self, response: Response) -> str:
        try:
            data = response.json()
            error = (data[0] if isinstance(data, list) else data)["error"]
            if isinstance(error, dict):
                error = f"{error['message']} ({error.get('code') or error.get('type')})"
        except (RequestFailed, LookupError, TypeError):
            error = response.body.decode(errors="replace")
        text = str(error).replace(self.key, "[key]") if self.key else str(error)
        return " ".join(text.split())[:400]


def choose(config: SummarizeConfig, client: Client) -> Extractive | Model:
    if settings.QUAERO.llm.base_url:
        return Model(config, client)
    if name := config.model or settings.QUAERO.llm.model:
        raise Refused(f"The model {name} has no server: set base_url under [llm]")
    return Extractive()


def _read_summary(response: Response) -> str:
    try:
        choice = response.json()["choices"][0]
        text = _THINKING.sub("", choice["message"].get("content") or "").strip()
        ending = choice.get("finish_reason")
    except (RequestFailed, LookupError, TypeError, AttributeError):
        raise NoSummary("The server's reply is not a chat completion; check base_url") from None
    if ending == "length":
        raise NoSummary("The model's reply was cut off; raise max_tokens")
    if ending == "content_filter":
        raise NoSummary("The model's content filter stopped the reply")
    if not text:
        raise NoSummary("The model's reply was empty")
    return storable(text, LONGEST_SUMMARY)
