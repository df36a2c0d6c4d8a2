"""The saving that `status` and `history` estimate, against the one that `replay` simulates."""

from itertools import pairwise

import pytest

from camel_lab.replay import inputs, run
from camel_lab.replay.users import find_viewer
from camel_lab.traces import DEMO, read_gestures
from cameld.board import board_names, load_board
from cameld.policy.controller import Controller
from cameld.policy.events import Spent
from cameld.policy.tuning import Tuning


@pytest.mark.parametrize(
    ("user", "refresh_hz", "points"),
    # The Odroid XU3 at 60 Hz, and two boards at 120 Hz, are between 5 and 6 points out.
    [("typical", 60, 6), ("tolerant", 60, 5), ("typical", 120, 7)],
)
@pytest.mark.parametrize("board", board_names())
def test_the_estimate_is_close_to_replays(monkeypatch, board, user, refresh_hz, points):
    usages, handle = [], Controller.handle

    def watched(*args):
        actions = handle(*args)
        usages.extend(action.usage for action in actions if isinstance(action, Spent))
        return actions

    monkeypatch.setattr(Controller, "handle", watched)
    page, policies = inputs.find_page(inputs.DEFAULT_PAGE), run.chosen_policies([])
    setup = run.Setup(
        load_board(board), page, find_viewer(user), refresh_hz, "relay", Tuning(), policies
    )
    played = run.replay(setup, [inputs.Recording("demo", read_gestures(DEMO))])["demo"]
    ours, reference = (sum(each.outcomes[name].joules[0] for each in played) for name in policies)
    estimates = [usage.estimate() for usage in usages]
    lengths_s = pairwise([0, *(each.gesture.duration_s for each in played)])
    assert len(estimates) == sum(this_s > 0.2 or last_s >= 0.5 for last_s, this_s in lengths_s)
    estimated = sum(each.joules for each in estimates) / sum(
        each.reference_joules for each in estimates
    )
    assert 1 - estimated == pytest.approx(1 - ours / reference, abs=points / 100)
