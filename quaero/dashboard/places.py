from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from jobs.queries import get_job
from places import export


@require_safe
def download(request: HttpRequest, job_id: int, format: str) -> HttpResponse:
    return export.download(get_job(job_id), format)
