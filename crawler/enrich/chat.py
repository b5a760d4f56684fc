"""Asks an OpenAI-compatible server for a chat completion, and adapts to the server's dialect."""

import math
import re
from typing import Any

from django.conf import settings
from pydantic import BaseModel, Field, ValidationError

from crawler.enrich.config import DEFAULT_MAX_TOKENS, SummarizeConfig
from jobs.actions import StepFailed
from jobs.outbound import secrets
from jobs.outbound.client import RETRY_STATUSES, Client
from jobs.outbound.errors import RateLimited, RequestFailed
from jobs.outbound.transport import Response
from jobs.utils.text import storable

BACKOFF = 2.0
LONGEST_REPLY = 20_000
THINKING_TOKENS = 4000  # Added to the default cap, for a model that cannot stop thinking.
USUAL_REST = 60.0  # Most quotas are by the minute.
# How OpenAI, llama.cpp, Ollama, vLLM and Gemini each say that the prompt did not fit.
_TOO_LONG = re.compile(r"context[ _](length|size|window)|token count|too long", re.IGNORECASE)
_THINKING = re.compile(r"\A.*</think>|\A\s*<think>.*", re.DOTALL)
# Gemini's "retryDelay": "34s" or "retry in 34.5s", and OpenAI's "try again in 1m20s".
_WAIT = re.compile(r"(?:retryDelay\W{1,8}|(?:retry|try again) in )((?:\d[\d.]{0,20}(?:ms|[hms]))+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class NoSummary(Exception):
    """This text got no summary, though the next one may."""


class TooLong(NoSummary):
    """The text did not fit in the model's window."""


class Dialect(BaseModel):
    """What the server has been found to need. It is kept in the step's checkpoint."""

    cap_name: str = "max_tokens"
    reasoning_effort: str | None = None
    tried_not_thinking: bool = False
    thinking_tokens: int = 0


class _Chunk(BaseModel):
    type: str = ""
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Chunk] | None = None  # Mistral's reasoning models give a list.
    reasoning: Any = None
    reasoning_content: Any = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(chunk.text for chunk in self.content if chunk.type == "text").strip()
        return _THINKING.sub("", self.content or "").strip()

    @property
    def shows_thinking(self) -> bool:
        inline = isinstance(self.content, list) or "think>" in (self.content or "")
        return bool(inline or self.reasoning or self.reasoning_content or not self.text)


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    @property
    def hidden_tokens(self) -> int:
        """Gemini counts its thinking in the total alone."""
        if not (self.total_tokens and self.prompt_tokens):
            return 0
        return max(self.total_tokens - self.prompt_tokens - (self.completion_tokens or 0), 0)

    def stopped_short_of(self, cap: int) -> bool:
        """llama.cpp takes a prompt that only just fits, and stops at the window's end."""
        written = self.completion_tokens
        return written is not None and written + self.hidden_tokens < cap * 0.9

    def lost_part_of(self, prompt: str) -> bool:
        """Ollama answers 200 for a prompt that it cut to its window, a power of two."""
        if (read := self.prompt_tokens or 0) < 1000:
            return False
        return abs(read - 2 ** round(math.log2(read))) <= 4 or len(prompt) > read * 8


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Chat:
    def __init__(self, config: SummarizeConfig, client: Client, dialect: dict[str, Any]) -> None:
        llm = settings.QUAERO.llm
        self.config, self.client = config, client
        self.url = f"{llm.base_url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self.model = config.model or llm.model
        self.key = secrets.reveal(config.api_key, self.url) if config.api_key else llm.api_key
        self.dialect = Dialect.model_validate(dialect)
        client.longest_wait = config.rate_limit.total_seconds() + 5

    def reply_to(self, prompt: str) -> str:
        """Raises `NoSummary` for a fault of this text's, and `StepFailed` for the server's."""
        while True:
            response = self._post(prompt)
            if not response.ok:
                self._adapt_to_refusal(response)
                continue
            try:
                completion = _Completion.model_validate(response.json())
            except (RequestFailed, ValidationError):
                message = "The server's reply is not a chat completion; check base_url"
                raise NoSummary(message) from None
            choice, usage = completion.choices[0], completion.usage or _Usage()
            is_cut = choice.finish_reason == "length"
            if usage.lost_part_of(prompt) or (is_cut and usage.stopped_short_of(self._cap)):
                raise TooLong("The text does not fit in the model's window; lower context_window")
            thought = choice.message.shows_thinking or usage.hidden_tokens
            if not (is_cut and thought and self._adapt_to_thinking()):
                return _text_of(choice)

    @property
    def _cap(self) -> int:
        return self.config.max_tokens + self.dialect.thinking_tokens

    def _adapt_to_thinking(self) -> bool:
        """Turns thinking off, or failing that makes room for it. False if neither is left."""
        dialect = self.dialect
        if not (dialect.tried_not_thinking or self.config.reasoning_effort):
            dialect.reasoning_effort, dialect.tried_not_thinking = "none", True
        elif not dialect.thinking_tokens and self.config.max_tokens == DEFAULT_MAX_TOKENS:
            dialect.thinking_tokens = THINKING_TOKENS
        else:
            return False
        return True

    def _adapt_to_refusal(self, response: Response) -> None:
        """Raises unless another spelling of the request may work."""
        status, error, dialect = response.status, self._error(response), self.dialect
        message = f"The model's server answered HTTP {status}: {error}"
        if (status == 429 and "insufficient_quota" not in error) or response.rest:
            raise RateLimited(message, response.rest or _wait_in(response.body))
        if status == 413 or (status == 400 and _TOO_LONG.search(error)):
            raise TooLong(message)
        if status == 400 and dialect.cap_name == "max_tokens" and "max_tokens" in error:
            dialect.cap_name = "max_completion_tokens"  # OpenAI's reasoning models insist.
        elif status in (400, 422) and dialect.reasoning_effort:
            dialect.reasoning_effort = None
            self._adapt_to_thinking()
        else:
            raise NoSummary(message) if status in (400, 422, 500) else StepFailed(message)

    def _post(self, prompt: str) -> Response:
        config = self.config
        messages = [("system", config.system_prompt), ("user", prompt)]
        body: dict[str, Any] = {
            "model": self.model or None,
            "messages": [{"role": role, "content": content} for role, content in messages],
            self.dialect.cap_name: self._cap,
            "temperature": config.temperature,
            "reasoning_effort": config.reasoning_effort or self.dialect.reasoning_effort,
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
                retry_statuses=RETRY_STATUSES - {429},  # A refused request may count as one more.
            )
        except RateLimited:
            raise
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


def _wait_in(body: bytes) -> float:
    if not (found := _WAIT.search(body.decode(errors="replace"))):
        return USUAL_REST
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", found[1])
    # A second more, as servers round the wait down.
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) + 1


def _text_of(choice: _Choice) -> str:
    if choice.finish_reason == "length":
        raise NoSummary("The model's reply was cut off; raise max_tokens")
    if choice.finish_reason == "content_filter":
        raise NoSummary("The model's content filter stopped the reply")
    if not choice.message.text:
        raise NoSummary("The model's reply was empty")
    return storable(choice.message.text, LONGEST_REPLY)
