"""Several actions from one file, on real workers."""

import threading

from django.conf import settings

from tests.support.installs import kill_tree
from tests.support.providers import completion
from tests.support.sites import page
from tests.support.waiting import wait_until


def test_crawl_summarize_and_cleanup_run_from_one_file_and_survive_a_kill(install, site):
    web = site({"/": page("Home", "/a", "/b"), "/a": page("A"), "/b": page("B")})
    killed = threading.Event()

    def answer(seen):
        if len(model.requests) == 3:
            killed.wait(60)
        return completion("A summary.")

    model = site({"/v1/chat/completions": answer})
    install.env |= {
        "QUAERO_LLM_BASE_URL": f"{model.url}/v1",
        "QUAERO_QUEUE_VISIBILITY_TIMEOUT": "3s",
    }
    [earlier] = install.json("run", "scan-documents")
    shipped = (settings.ASSETS_DIR / "job_definitions/crawl-summarize-cleanup.toml").read_text()
    text = shipped.replace("https://docs.python.org/3/faq/", web.url)
    assert "https://" not in text
    text = text.replace("max_pages = 50", "rate_limit = 0").replace("days = 30", "days = 0")
    path = install.define("pipeline", text)

    workers = install.start("workers")
    [job] = install.json("run", path, "--detach")
    wait_until(lambda: len(model.requests) == 3)
    kill_tree(workers)
    killed.set()
    install.start("workers")
    job = install.wait_for_job(job["id"])

    assert job["status"] == "completed"
    assert (job["progress"]["summarized"], job["progress"]["jobs_deleted"]) == (3, 1)
    assert len(model.requests) == 4  # Only the reply that was under way is asked for twice.
    assert [d["metadata"]["summary"] for d in install.json("export")] == ["A summary."] * 3
    assert install.query(f"SELECT id FROM jobs_job WHERE id = {earlier['id']}") == []
