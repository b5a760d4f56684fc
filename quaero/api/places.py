from typing import Any, Literal

from django.http import HttpRequest
from ninja import Router

from jobs.queries import get_job
from places import export

router = Router(tags=["jobs"])


@router.get("/jobs/{job_id}/places")
def job_places(
    request: HttpRequest, job_id: int, format: Literal["json", "csv", "geojson"] = "json"
) -> Any:
    """What a job's places searches found. Show each place's `attribution` with it."""
    job = get_job(job_id)
    if format != "json":
        return export.download(job, format)
    places = export.places_of(job)
    return {"job_id": job.pk, "places": places, "count": len(places)}
