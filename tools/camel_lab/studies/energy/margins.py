"""Trades saving against violations, to compare cameld and the paper's method on equal terms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from camel_lab.baselines import published
from camel_lab.baselines.policies import with_opt_out
from camel_lab.common.parallel import run_all
from camel_lab.sim.engine import Governor
from camel_lab.sim.experiment import Experiment, Scenario
from camel_lab.studies.energy import scores
from cameld.policy.tuning import Tuning

FULL = (0.0, 0.05, 0.1, 0.25, 0.5)
QUICK = (0.05, 0.35)

Curve = list[scores.Scores]  # by rising margin


def curves(
    experiments: Sequence[Experiment], reference: scores.Gestures, margins: Sequence[float]
) -> dict[str, Curve]:
    """`reference` holds what schedutil did in these experiments."""
    arguments = [(experiment, margin) for margin in margins for experiment in experiments]
    played = iter(run_all("Varying the margin", _play, arguments))
    found = [reference | scores.joined([next(played) for _ in experiments]) for _ in margins]
    return {
        name: [
            {"margin": margin, **scores.score(gestures, name)}
            for margin, gestures in zip(margins, found, strict=True)
        ]
        for name in ("cameld", "camel-paper")
    }


def at_equal_violations(found: Mapping[str, Curve]) -> list[scores.Scores]:
    """Each policy's saving, at every violation rate that one has and all can keep to."""
    rates = [[point["violation_rate"] for point in curve] for curve in found.values()]
    lowest, highest = max(map(min, rates)), max(min(map(max, rates)), max(map(min, rates)))
    return [
        {"violation_rate": rate} | {name: _saving_at(curve, rate) for name, curve in found.items()}
        for rate in sorted({rate for each in rates for rate in each})
        if lowest <= rate <= highest
    ]


def _saving_at(curve: Curve, violation_rate: float) -> float:
    """The most that is saved with no more violations, interpolated between margins."""
    rates, savings = np.array(sorted((each["violation_rate"], each["saving"]) for each in curve)).T
    return float(np.interp(violation_rate, rates, np.maximum.accumulate(savings)))


def _play(experiment: Experiment, margin: float) -> scores.Gestures:
    experiment = replace(experiment, scenario=Scenario(tuning=Tuning(margin=margin)))
    paper = published.play(experiment, partial(published.camel_paper, margin=margin))
    paper = with_opt_out(experiment, paper, experiment.play(Governor()))
    return scores.collect(experiment, {"cameld": experiment.play_cameld(), "camel-paper": paper})
