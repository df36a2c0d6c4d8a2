"""Every policy, by name."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache

import numpy as np

from camel_lab.baselines.frame_driven import Adpf, Ebs, FasRs
from camel_lab.baselines.load_driven import Interactive, Ondemand
from camel_lab.sim.engine import Governor, Outcome
from camel_lab.sim.experiment import Experiment
from camel_lab.sim.soc import Array

Played = dict[str, list[Outcome]]  # by policy, an outcome for each turn

# Each name, with a line that explains it to a reader.
POLICIES = {
    "cameld": "This service: a frame rate for this user, and the cheapest hardware that holds it.",
    "schedutil": "Linux's default governor with energy-aware placement: the reference.",
    "ondemand": "Linux's older governor, which samples the load.",
    "interactive": "Android's former governor, which jumps to the top clock on any input.",
    "adpf": "Android's hint controller with the Pixel 6's gains, which follows frame times.",
    "fas-rs": "A frame-aware clock controller for Android games.",
    "ebs": "Fits frame time to the clock, and runs just fast enough for the deadline.",
    "ebrowser": "A frame rate for this user from the speed alone, with the clocks left alone.",
    "fixed-cap": "30 frames a second at 60 Hz and 60 on a faster display, which anybody can set.",
    "schedutil+target": "schedutil, given cameld's frame rate.",
    "adpf+target": "adpf, given cameld's frame rate.",
    "fas-rs+target": "fas-rs, given cameld's frame rate.",
    "ebs+target": "ebs, given cameld's frame rate.",
    "oracle": "With hindsight, the cheapest setting that delivers cameld's frame rate.",
    "perfect": "With hindsight, the cheapest setting that delivers the user's true minimum.",
}
# These need `Experiment.learned`, and are trained for 60 Hz only.
TRAINED_POLICIES = {
    "phase-aware": "One learned setting for each kind of gesture, at the full frame rate.",
    "ml-governor": "Learned clocks for each page and speed, at the full frame rate.",
    "camel-paper": "The method as published: large networks, fixed clocks and no feedback.",
}

# These carry nothing from one gesture to the next, so a session's gestures can be played at once.
WITHOUT_MEMORY = (
    *("schedutil", "schedutil+target", "ondemand", "interactive"),
    *("fixed-cap", "ebrowser", "oracle", "perfect"),
)

_GOVERNORS: Mapping[str, Callable[[int], Governor]] = {
    "schedutil": lambda _: Governor(),
    "ondemand": lambda _: Ondemand(),
    "interactive": lambda _: Interactive(),
    "adpf": Adpf,
    "fas-rs": FasRs,
    "ebs": Ebs,
}
_PUBLISHED = ("ebrowser", *TRAINED_POLICIES)  # each is a function in `published`


def play(experiment: Experiment, names: Iterable[str], known: Played | None = None) -> Played:
    """Every policy meets the very same gestures and frames. Those `known` are not played again."""

    @cache
    def outcomes(name: str) -> list[Outcome]:
        if known and name in known:
            return known[name]
        if name == "cameld":
            return experiment.play_cameld()
        if name == "oracle":
            return _with_hindsight(experiment, [each.asked_hz for each in outcomes("cameld")])
        if name == "perfect":
            return _with_hindsight(experiment, list(map(experiment.true_fps, experiment.turns)))
        if name == "fixed-cap":
            return experiment.play_capped(60 if round(experiment.refresh_hz) > 60 else 30)
        if name in _PUBLISHED:
            from camel_lab.baselines import published  # its training libraries take 1 s to import

            found = published.play(experiment, getattr(published, name.replace("-", "_")))
        else:
            governor = _GOVERNORS[name.removesuffix("+target")](len(experiment.sessions))
            found = experiment.play(governor, outcomes("cameld") if "+target" in name else ())
        if "+target" in name or name == "camel-paper":
            return with_opt_out(experiment, found, outcomes("schedutil"))
        return found

    return {name: outcomes(name) for name in names}


def with_opt_out(
    experiment: Experiment, played: list[Outcome], schedutil: list[Outcome]
) -> list[Outcome]:
    """cameld stays out of the way of a user who wants nearly every frame, so a baseline may too."""
    paced = np.array(list(map(experiment.is_paced, experiment.sessions)))
    return [ours.where(paced, theirs) for ours, theirs in zip(played, schedutil, strict=True)]


def _with_hindsight(experiment: Experiment, rates_hz: list[Array]) -> list[Outcome]:
    from camel_lab.baselines.exhaustive import cheapest_that_delivers  # slow to import too

    board = experiment.scenario.error(experiment.board)
    return [
        cheapest_that_delivers(board, experiment.jobs(turn), rate_hz, experiment.refresh_hz)
        for turn, rate_hz in enumerate(rates_hz)
    ]
