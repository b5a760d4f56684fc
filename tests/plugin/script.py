"""An action from outside the product, which behaves or misbehaves as it is told."""

import os
import signal
import time
from pathlib import Path

from jobs.actions import Action, Continue, Done, StepFailed
from jobs.definitions.options import Options


class ScriptConfig(Options):
    slices: int = 1
    fail: bool = False
    crash: bool = False
    # Files that the test watches or controls.
    trace: str = ""
    wait_for: str = ""
    die_unless: str = ""
    hang: bool = False


class Script(Action):
    config_model = ScriptConfig

    def run(self, context):
        config = context.config
        if config.trace:
            with Path(config.trace).open("a") as file:
                file.write(f"{context.step.name} {os.getpid()}\n")
        if config.die_unless and not Path(config.die_unless).exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if config.hang:
            context.delivery.allow(0.5)
            time.sleep(600)
        while config.wait_for and not Path(config.wait_for).exists():
            if context.should_yield:
                return Continue(context.checkpoint)
            time.sleep(0.02)
        if config.fail:
            raise StepFailed("told to fail")
        if config.crash:
            raise KeyError("oops")
        done = context.checkpoint.get("done", 0) + 1
        context.log.info(f"slice {done}")
        return Done({"slices": done}) if done >= config.slices else Continue({"done": done})
