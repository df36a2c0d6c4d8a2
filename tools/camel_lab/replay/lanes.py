"""Plays recordings in as few runs of the simulator as give the same results.

A run costs about the same with one lane as with a hundred, so a replay's time goes with how many
gestures it plays one after another. Three things can share a run instead:

- A policy that carries nothing from one gesture to the next plays every gesture at once.
- cameld does carry things over, but only within a recording, so recordings play side by side.
- A baseline that learns also learns from the time after a lane's gesture has ended, so its lanes
  must be equally long. It can share a run only with itself, given cameld's target.

A run lasts as long as its longest lane, so only lanes of roughly one length are put together.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from camel_lab.baselines import policies
from camel_lab.common.terminal import with_progress
from camel_lab.sim.engine import Outcome
from camel_lab.sim.experiment import Experiment
from camel_lab.sim.sessions import BrowsingSession
from camel_lab.sim.soc import Array

OURS, REFERENCE = "cameld", "schedutil"

Key = TypeVar("Key")


def play(experiments: Sequence[Experiment], names: Sequence[str]) -> list[policies.Played]:
    """What `policies.play` gives for each. They have a session and a link each, and the same rest.

    `names` starts with `OURS` and `REFERENCE`.
    """
    played: list[policies.Played] = [{} for _ in experiments]
    for name in with_progress(names, "Replaying", len(names)):
        if name == OURS:
            _play_recordings_together(experiments, played)
        elif name in policies.WITHOUT_MEMORY:
            _play_gestures_together(experiments, name, played)
        else:
            for experiment, known in zip(experiments, played, strict=True):
                known |= _play_with_twin(experiment, name, names, known)
    return [{name: each[name] for name in names} for each in played]


def _play_recordings_together(
    experiments: Sequence[Experiment], played: Sequence[policies.Played]
) -> None:
    for numbers in _alike({number: len(each.turns) for number, each in enumerate(experiments)}):
        group = [experiments[number] for number in numbers]
        turns = max(len(each.turns) for each in group)
        # One with fewer gestures makes up the number with its shortest, which is then thrown away.
        sessions = [_filled(each.sessions[0], turns) for each in group]
        links = [each.links[0] for each in group]
        outcomes = replace(group[0], sessions=sessions, links=links).play_cameld()
        for lane, number in enumerate(numbers):
            played[number][OURS] = [_lane(outcomes[turn], lane) for turn in group[lane].turns]


def _play_gestures_together(
    experiments: Sequence[Experiment], name: str, played: Sequence[policies.Played]
) -> None:
    refreshes = {
        (number, turn): len(stroke.speed_px_s)
        for number, each in enumerate(experiments)
        for turn, stroke in enumerate(each.sessions[0].strokes)
    }
    found: dict[tuple[int, int], Outcome] = {}
    for gestures in _alike(refreshes):
        sessions = [_with_turns(experiments[n].sessions[0], [turn]) for n, turn in gestures]
        known = {
            other: [_side_by_side([played[n][other][turn] for n, turn in gestures])]
            for other in (OURS, REFERENCE)
            if other in played[0]
        }
        together = replace(experiments[0], sessions=sessions, links=())
        [outcome] = policies.play(together, [name], known)[name]
        found |= {gesture: _lane(outcome, lane) for lane, gesture in enumerate(gestures)}
    for number, experiment in enumerate(experiments):
        played[number][name] = [found[number, turn] for turn in experiment.turns]


def _play_with_twin(
    experiment: Experiment, name: str, names: Sequence[str], known: policies.Played
) -> policies.Played:
    """A baseline alone is that baseline given the reference's frame rate, which is free."""
    alone = name.removesuffix("+target")
    twins = alone, f"{alone}+target"
    [session] = experiment.sessions
    if name in known or not (set(twins) <= set(names) and experiment.is_paced(session)):
        return policies.play(experiment, [name], known)
    targets = list(map(_side_by_side, zip(known[REFERENCE], known[OURS], strict=True)))
    both = replace(experiment, sessions=[session] * 2, links=())
    outcomes = policies.play(both, twins[1:], {OURS: targets, REFERENCE: targets})[twins[1]]
    return {twin: [_lane(each, lane) for each in outcomes] for lane, twin in enumerate(twins)}


def _alike(sizes: Mapping[Key, int]) -> Iterable[list[Key]]:
    """In groups whose largest is less than four times their smallest."""
    groups = defaultdict(list)
    for key, size in sizes.items():
        groups[size.bit_length() // 2].append(key)
    return groups.values()


def _filled(session: BrowsingSession, turns: int) -> BrowsingSession:
    own = range(len(session.strokes))
    shortest = min(own, key=lambda turn: session.strokes[turn].seconds)
    return _with_turns(session, [*own, *[shortest] * (turns - len(own))])


def _with_turns(session: BrowsingSession, turns: Sequence[int]) -> BrowsingSession:
    return replace(
        session,
        strokes=[session.strokes[turn] for turn in turns],
        jobs=[session.jobs[turn] for turn in turns],
        true_fps=[session.true_fps[turn] for turn in turns],
    )


def _arrays(outcome: Outcome) -> Iterator[Array]:
    """Each has the lane as its last axis, and the refresh as its first if it has more than one."""
    for values in vars(outcome).values():
        yield values if np.ndim(values) else np.full(len(outcome.joules), values)


def _lane(outcome: Outcome, lane: int) -> Outcome:
    refreshes = np.count_nonzero(outcome.asked_hz[:, lane])
    cut = (values[:refreshes] if values.ndim > 1 else values for values in _arrays(outcome))
    return Outcome(*(values[..., [lane]] for values in cut))


def _side_by_side(outcomes: Sequence[Outcome]) -> Outcome:
    refreshes = max(len(each.shown) for each in outcomes)

    def joined(lanes: Sequence[Array]) -> Array:
        if lanes[0].ndim == 1:
            return np.concatenate(lanes)
        table = np.zeros((refreshes, *lanes[0].shape[1:-1], len(lanes)), lanes[0].dtype)
        for lane, values in enumerate(lanes):
            table[: len(values), ..., lane] = values[..., 0]
        return table

    return Outcome(*map(joined, zip(*map(_arrays, outcomes), strict=True)))
