"""Tries the commands of vramtune that talk to the driver, and keeps all that they say, also where they fail."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from estimates import run_flags
from job import SECONDS_FOR_A_JOB
from record import settings_of
from runs import Run

SECONDS_FOR_THE_PROBE = 90
# `watch` ends by itself once the job has gone.
SECONDS_FOR_WATCH_TO_END = 15


class Command:
    """A running vramtune. It writes to files, because a full pipe would stall it while the job trains."""

    def __init__(self, words: list[str], home: Path) -> None:
        self.words = [*words, f"--env={sys.prefix}", "--json"]
        self.stdout = home / f"{words[1]}.out"
        self.stderr = home / f"{words[1]}.err"
        self.started = time.monotonic()
        variables = os.environ | {"VRAMTUNE_HOME": str(home)}
        with self.stdout.open("wb") as stdout, self.stderr.open("wb") as stderr:
            self.process = subprocess.Popen(self.words, stdout=stdout, stderr=stderr, env=variables)

    def finish(self, seconds: float) -> dict[str, Any]:
        """Waits so long, and then ends it."""
        try:
            self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            self.process.kill()
        return {
            "command": self.words,
            "status": self.process.wait(),
            "seconds": round(time.monotonic() - self.started, 1),
            "stdout": self.stdout.read_text(errors="replace"),
            "stderr": self.stderr.read_text(errors="replace"),
        }


def probe_and_watch(program: str, run: Run, train: Callable[[Path], None], keep: Callable[[Any], None]) -> None:
    """Both need the card to themselves.

    `train` trains `run` and writes its log to the given path. `keep` gets the outcome of each command.
    """
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        # Without a config, the probe asks cuDNN about no convolution.
        keep(Command([program, "probe", f"--config={run.model}.yaml"], home).finish(SECONDS_FOR_THE_PROBE))

        log = home / "train.log"
        flags = [*run_flags(settings_of(run)), f"--objects={run.objects}"]
        watch = Command([program, "watch", *flags, f"--log={log}", f"--seconds={SECONDS_FOR_A_JOB}"], home)
        try:
            train(log)
        finally:
            keep(watch.finish(SECONDS_FOR_WATCH_TO_END))
