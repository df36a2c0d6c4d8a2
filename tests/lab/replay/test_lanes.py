"""Sharing runs of the simulator changes no result."""

from dataclasses import replace

import numpy as np
import pytest

from camel_lab.baselines import policies
from camel_lab.replay import lanes
from camel_lab.replay.inputs import DEFAULT_PAGE, find_page
from camel_lab.sim.experiment import Experiment
from camel_lab.sim.sessions import session_on
from camel_lab.sim.strokes import steady
from camel_lab.sim.users import ranked
from cameld.board import load_board

RECORDINGS = (
    [steady("scroll", 900, 0.4), steady("fling", 2500, 0.9), steady("pinch", 300, 0.5)],
    [steady("scroll", 200, 1.0), steady("scroll", 1500, 0.01)],
    [steady("fling", 700, 0.6)],
)


def experiments(rank):
    page, user = find_page(DEFAULT_PAGE), ranked(rank)
    for gestures in RECORDINGS:
        alone = Experiment(load_board("odroid-xu3"), [session_on(page, user, gestures)])
        yield replace(alone, links=[alone.direct_link(alone.sessions[0])])


@pytest.mark.parametrize(
    ("rank", "names"),
    [(0.1, list(policies.POLICIES)), (0.95, ["cameld", "schedutil", "ebs+target", "ebs"])],
    ids=["paced", "without a relay"],
)
def test_each_recording_comes_out_as_it_does_alone(rank, names):
    together = lanes.play(list(experiments(rank)), names)
    for experiment, shared in zip(experiments(rank), together, strict=True):
        assert list(shared) == names
        for name, outcomes in policies.play(experiment, names).items():
            for alone, found in zip(outcomes, shared[name], strict=True):
                for field, values in vars(alone).items():
                    np.testing.assert_allclose(vars(found)[field], values, 1e-5, err_msg=name)
