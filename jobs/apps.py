from django.apps import AppConfig
from django.db.backends.signals import connection_created

from jobs.db.postgresql import set_up_session
from jobs.db.sqlite import share_fairly
from jobs.registry import register_action, register_chore


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from jobs.sources import wiring

        connection_created.connect(share_fairly)
        connection_created.connect(set_up_session)
        wiring.register()
        register_action("run_definition", "jobs.chaining.RunDefinition")
        register_chore("jobs.queue.recovery.replace_missing_messages", every=3)
        register_chore("jobs.queue.clock.shorten_waits", every=5)
        register_chore("jobs.schedules.bring_forward", every=5)
        register_chore("jobs.timeouts.count_running_time", every=1)
        register_chore("jobs.chaining.wake_finished", every=5)
        register_chore("jobs.schedules.start_due", every=1, starts_jobs=True)
        register_chore("jobs.db.housekeeping.write_back", every=1)
        register_chore("jobs.db.housekeeping.prune_logs", every=600)
        register_chore("jobs.db.housekeeping.shrink_database", every=60)
