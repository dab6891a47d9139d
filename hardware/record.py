"""The file of measured cases, one JSON object a line."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from job import Observed
from runs import Run

Case = dict[str, Any]


@dataclass(frozen=True)
class Card:
    name: str
    chip: dict[str, Any]
    capacity: int
    free: int
    torch: str
    """The release that will run on it."""


class Record:
    """Threads may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cases = {case["id"]: case for case in read_cases(path)} if path.exists() else {}
        self.lock = threading.Lock()

    def save(self, case: Case) -> None:
        """Adds or replaces the case. The file is swapped whole, so that a kill never leaves half a line."""
        with self.lock:
            self.cases[case["id"]] = case
            draft = self.path.with_suffix(".draft")
            draft.write_text("".join(json.dumps(each) + "\n" for each in self.cases.values()))
            draft.replace(self.path)


def read_cases(path: Path) -> list[Case]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def case_id(run: Run, card_name: str) -> str:
    return "-".join([*card_name.lower().split(), run.name])


def settings_of(run: Run) -> Case:
    """The part of a case that is known before the run."""
    return {"set": run.arguments(), "batch": run.batch, "amp": run.amp, "classes": run.classes, "objects": run.objects}


def make_case(run: Run, card: Card, observed: Observed) -> Case:
    case: Case = {
        "id": case_id(run, card.name),
        "framework": "ultralytics",
        "kind": "measured" if observed.peaks else "rehearsal",
        "config": f"pypi:ultralytics=={observed.ultralytics}:ultralytics/cfg/default.yaml",
        **settings_of(run),
        "torch": observed.torch,
        "trainer_version": observed.ultralytics,
        "expect": {"parameters": observed.parameters, **observed.peaks},
        "updates": observed.updates,
        "fewest_detections": observed.fewest_detections,
    }
    if set(observed.objects) != {run.objects}:
        case["objects_at_loss"] = observed.objects
    if not observed.peaks:
        return case

    reserved = observed.peaks["reserved_peak_bytes"]
    case |= {"gpu": card.name, "chip": card.chip, "vram": f"{card.capacity >> 20}MiB", "refusals": observed.refusals}
    if observed.outside is not None:
        case["outside_bytes"] = observed.outside
        case["expect"]["process_peak_bytes"] = reserved + observed.outside
    if run.edge:
        case["edge"] = {"survived": reserved}
    return case
