import os

from django.apps import AppConfig

from jobs.registry import register_action


class PluginConfig(AppConfig):
    name = "tests.plugin"

    def ready(self):
        register_action("script", "tests.plugin.script.Script")
        if os.environ.get("QUAERO_TEST_FAULTS"):
            from tests.plugin import faults

            faults.install()
