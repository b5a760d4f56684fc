"""The two ways to a summary: a language model, or the text's own sentences."""

from typing import Any, NamedTuple

from django.conf import settings

from crawler.enrich.chat import Chat, NoSummary, TooLong
from crawler.enrich.config import DEFAULT_PROMPT, SummarizeConfig
from crawler.enrich.words import Prose
from crawler.search.text import plain_text
from jobs.errors import Refused
from jobs.execution import Context
from jobs.outbound.throttle import Limits

# Without it, small models go on writing a text that was cut, instead of summarizing it.
REMINDER = "\n\n---\nSummarize the text above in two or three sentences."
SHORTEST_PROMPT = 400  # Bytes.


class Summary(NamedTuple):
    text: str
    coverage: float = 1.0  # The share of the text that it was made from.


class Extractive:
    labels = {"summary_method": "extractive", "summary_model": ""}
    recipe = "extractive"
    credit = "Extractive summary: sentences picked from the sources, with no language model."

    def summarize(self, parts: list[tuple[str, str]]) -> Summary:
        """Each part is a title and Markdown."""
        if len(parts) > 1:  # Or the longest part would crowd out the rest.
            parts = [(title, Prose(text).summary()) for title, text in parts]
        if summary := Prose("\n\n".join(text for _, text in parts)).summary():
            return Summary(summary)
        raise NoSummary("It has no sentences to pick from")

    def state(self) -> dict[str, Any]:
        return {}


class Model:
    def __init__(self, context: Context[SummarizeConfig]) -> None:
        self.config = config = context.config
        client = context.client(Limits(config.rate_limit.total_seconds()))
        self.chat = Chat(config, client, context.checkpoint.get("dialect", {}))
        name = self.chat.model
        self.labels = {"summary_method": "model", "summary_model": name}
        self.recipe = repr((name, config.system_prompt, config.room, config.content_limit))
        self.credit = f"Written by {name or 'a language model'}."

    def summarize(self, parts: list[tuple[str, str]]) -> Summary:
        """Each part is a title and Markdown. All are cut alike to fit the window."""
        parts = [(title, plain_text(text)) for title, text in parts]
        whole = len("\n\n".join(f"{title}\n\n{text}".strip() for title, text in parts))
        reminder = REMINDER if self.config.system_prompt == DEFAULT_PROMPT else ""
        room = self.config.room
        while True:
            text = self._fit(parts, room)
            try:
                reply = self.chat.reply_to(text + reminder)
                return Summary(reply, 100 * len(text) // whole / 100 if whole else 1.0)
            except TooLong:
                if len(text.encode()) < SHORTEST_PROMPT:
                    raise
                room = len(text.encode()) // 2

    def state(self) -> dict[str, Any]:
        """For the step's checkpoint."""
        return {"dialect": self.chat.dialect.model_dump()}

    def _fit(self, parts: list[tuple[str, str]], room: int) -> str:
        share, limit = room // len(parts) - 2, self.config.content_limit or None
        texts = (f"{title}\n\n{text[:limit]}".strip() for title, text in parts)
        return "\n\n".join(text.encode()[:share].decode(errors="ignore") for text in texts)


def choose(context: Context[SummarizeConfig]) -> Extractive | Model:
    if settings.QUAERO.llm.base_url:
        return Model(context)
    if name := context.config.model or settings.QUAERO.llm.model:
        raise Refused(f"The model {name} has no server: set base_url under [llm]")
    return Extractive()
