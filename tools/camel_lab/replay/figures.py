"""A replay's results as figures: what `--json` prints, and the tables and the CSV are made from."""

from collections.abc import Mapping, Sequence
from typing import Any

from camel_lab.replay.lanes import OURS, REFERENCE
from camel_lab.replay.run import Played, Setup
from cameld.text import printable

Figures = dict[str, Any]


def figures(setup: Setup, traces: Mapping[str, Sequence[Played]]) -> Figures:
    every = [each for played in traces.values() for each in played]
    totals = _totals(setup.policies, every)
    return {
        "board": printable(setup.board.name),
        "page": printable(setup.page.name),
        "user": setup.viewer.description,
        "refresh_hz": setup.refresh_hz,
        "client": setup.client,
        "basis": "simulated",
        "decisions": sum(each.decided.decisions for each in every),
        "joules": totals[OURS]["joules"],
        "schedutil_joules": totals[REFERENCE]["joules"],
        "saving": totals[OURS]["saving"],
        "policies": totals,
        "traces": [
            {"trace": name, "gestures": len(played), "policies": _totals(setup.policies, played)}
            for name, played in traces.items()
        ],
        "gestures": [
            {"trace": name, **_gesture(each, setup.refresh_hz)}
            for name, played in traces.items()
            for each in played
        ],
    }


def _totals(policies: Sequence[str], played: Sequence[Played]) -> dict[str, Figures]:
    seconds = sum(each.outcomes[OURS].seconds.item() for each in played)
    joules = {name: sum(each.outcomes[name].joules.item() for each in played) for name in policies}

    def total(name: str) -> Figures:
        frames = sum(int(each.outcomes[name].shown.sum()) for each in played)
        violations = sum(each.violated[name] for each in played)
        return {
            "joules": joules[name],
            "saving": 1 - joules[name] / joules[REFERENCE] if played else 0.0,
            "mean_fps": frames / seconds if played else 0.0,
            "violations": violations,
            "violation_rate": violations / len(played) if played else 0.0,
        }

    return {name: total(name) for name in policies}


def _gesture(played: Played, refresh_hz: float) -> Figures:
    gesture, setting = played.gesture, played.decided.longest_setting
    targets_fps = played.outcomes[OURS].asked_hz
    policies = {
        name: {
            "mean_asked_fps": float(outcome.asked_hz.mean()),
            "fps": outcome.fps.item(),
            "joules": outcome.joules.item(),
            "violated": played.violated[name],
        }
        for name, outcome in played.outcomes.items()
    }
    return {
        "kind": gesture.kind,
        "start_s": gesture.start_s,
        "duration_s": gesture.duration_s,
        "speed": gesture.speed,
        "mean_speed": float(played.speed_px_s.mean()),
        "mean_needed_fps": float(played.needed_fps.mean()),
        "mean_target_fps": float(targets_fps.mean()),
        "target_fps": float(targets_fps.max()),
        "erf": refresh_hz / float(targets_fps.max()),
        "setting": setting and setting._asdict(),
        "fps": policies[OURS]["fps"],
        "joules": policies[OURS]["joules"],
        "schedutil_fps": policies[REFERENCE]["fps"],
        "schedutil_joules": policies[REFERENCE]["joules"],
        "policies": policies,
    }
