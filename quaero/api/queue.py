from typing import Any

from django.http import HttpRequest
from ninja import Query, Router

from jobs.queue import control, dead_letters
from jobs.queue.stats import queue_stats
from quaero.api.inputs import Page

router = Router(tags=["queue"])


@router.get("/queue/stats")
def show_queue(request: HttpRequest) -> dict[str, Any]:
    return queue_stats()


@router.post("/queue/pause")
def pause_queue(request: HttpRequest) -> dict[str, Any]:
    control.pause()
    return queue_stats()


@router.post("/queue/resume")
def resume_queue(request: HttpRequest) -> dict[str, Any]:
    control.resume()
    return queue_stats()


@router.get("/queue/dead")
def list_dead_letters(request: HttpRequest, page: Query[Page]) -> dict[str, Any]:
    letters = dead_letters.every()
    shown = letters[page.offset : page.offset + page.limit]
    return {"dead_letters": shown, "count": len(shown)} | page.envelope(len(letters))


@router.post("/queue/dead/{letter_id}/replay")
def replay_dead_letter(request: HttpRequest, letter_id: str) -> dict[str, Any]:
    dead_letters.replay(letter_id)
    return {"id": letter_id, "replayed": True}
