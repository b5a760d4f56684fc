"""The queue: its depth, its workers and its dead letters."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from jobs.errors import Refused
from jobs.queue import control, dead_letters, presence
from jobs.queue import messages as queued
from jobs.queue.stats import queue_stats
from quaero.dashboard.pages import PAGE_SIZE, paginate


@require_safe
def queue(request: HttpRequest) -> HttpResponse:
    alive = queued.ours().filter(dead=False).select_related("job__parent")
    context = {
        "poll": 3,
        "stats": queue_stats(),
        "clusters": presence.live(),
        "queued": alive.order_by("-priority", "ready_at")[:PAGE_SIZE],
        "page": paginate(request, dead_letters.every()),
    }
    return render(request, "dashboard/queue.html", context)


@require_POST
def change(request: HttpRequest) -> HttpResponse:
    if letter := request.POST.get("replay"):
        dead_letters.replay(letter)
        messages.success(request, "It is back in the queue.")
    elif request.POST.get("verb") == "pause":
        control.pause()
    elif request.POST.get("verb") == "resume":
        control.resume()
    else:
        raise Refused("Choose one of: pause, resume, replay")
    return redirect("queue")
