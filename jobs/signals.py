from django.dispatch import Signal

# Sent with `job`, a top-level job, inside the transaction that completes, fails or cancels it.
job_finished = Signal()

# Sent with `job`, the skipped job that records why a schedule's slot did not run.
slot_skipped = Signal()

# Sent with `ids`, of top-level jobs, inside the transaction that is about to delete them.
deleting_jobs = Signal()
