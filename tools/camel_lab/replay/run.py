"""Plays recordings on a simulated board under each policy, as the energy study plays its own."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from camel_lab.baselines import policies
from camel_lab.replay import lanes
from camel_lab.replay.inputs import DEFAULT_BOARD, Recording, find_board
from camel_lab.replay.lanes import OURS, REFERENCE
from camel_lab.replay.links import Decided, SocketLink, WatchedLink
from camel_lab.replay.users import Viewer
from camel_lab.sim.engine import Outcome
from camel_lab.sim.experiment import Experiment, Scenario
from camel_lab.sim.relay import ClientKind
from camel_lab.sim.sessions import session_on
from camel_lab.sim.soc import Array
from camel_lab.traces import TraceGesture
from camel_lab.traces.measurements import PageData
from cameld.board import Board, board_names
from cameld.errors import UserError
from cameld.policy.tuning import Tuning
from cameld.protocol.client import Client
from cameld.text import printable


@dataclass(frozen=True)
class Setup:
    board: Board
    page: PageData
    viewer: Viewer
    refresh_hz: float
    client: ClientKind
    tuning: Tuning
    policies: Sequence[str]


@dataclass(frozen=True)
class Played:
    """One gesture. Each outcome has a single lane."""

    gesture: TraceGesture
    speed_px_s: Array
    needed_fps: Array
    decided: Decided
    outcomes: Mapping[str, Outcome]
    violated: Mapping[str, bool]


def chosen_policies(names: Sequence[str]) -> list[str]:
    """cameld and the reference are always played."""
    wanted = [part.strip().lower() for name in names for part in name.split(",")]
    known = list(policies.POLICIES)
    if trained := [name for name in wanted if name in policies.TRAINED_POLICIES]:
        raise UserError(f"{trained[0]} needs training: use `camel-lab evaluate energy --traces`")
    if unknown := [name for name in wanted if name not in (*known, "all")]:
        raise UserError(f"there is no policy {unknown[0]!r}: use all, or any of {', '.join(known)}")
    return list(dict.fromkeys([OURS, REFERENCE, *(known if "all" in wanted else wanted)]))


def replay(
    setup: Setup, recordings: Sequence[Recording], daemon: Client | None = None
) -> dict[str, list[Played]]:
    """By recording. Each starts afresh. With no `daemon`, the controller runs on simulated time."""
    played: dict[str, list[Played]] = {each.name: [] for each in recordings}
    moving = [each for each in recordings if each.gestures]
    # A running daemon has one machine's clocks to give, so it hears one recording at a time.
    for batch in [[each] for each in moving] if daemon else [moving]:
        prepared = [_prepare(setup, each, daemon) for each in batch]
        outcomes = lanes.play([experiment for experiment, _ in prepared], setup.policies)
        for recording, (experiment, link), found in zip(batch, prepared, outcomes, strict=True):
            played[recording.name] = _by_gesture(recording, experiment, link, found)
    return played


def _prepare(
    setup: Setup, recording: Recording, daemon: Client | None
) -> tuple[Experiment, WatchedLink]:
    session = session_on(setup.page, setup.viewer.user, recording.gestures, setup.refresh_hz)
    # A running daemon has its own user's models, so it is asked whatever ours would say.
    scenario = Scenario(
        setup.client, qoe=setup.viewer.qoe, always_paced=bool(daemon), tuning=setup.tuning
    )
    experiment = Experiment(setup.board, [session], scenario=scenario)
    link = WatchedLink(
        SocketLink(daemon, setup.board) if daemon else experiment.direct_link(session)
    )
    return replace(experiment, links=[link]), link


def _by_gesture(
    recording: Recording, experiment: Experiment, link: WatchedLink, outcomes: policies.Played
) -> list[Played]:
    [session] = experiment.sessions
    return [
        Played(
            gesture,
            session.strokes[turn].speed_px_s,
            session.true_fps[turn],
            link.gestures[turn] if link.gestures else _unpaced(gesture),
            {name: each[turn] for name, each in outcomes.items()},
            {name: experiment.violated(turn, each[turn]).item() for name, each in outcomes.items()},
        )
        for turn, gesture in enumerate(recording.gestures)
    ]


def _unpaced(gesture: TraceGesture) -> Decided:
    """No relay is started for a user who wants nearly every frame, so cameld decides nothing."""
    return Decided(0, [(0.0, None), (gesture.duration_s, None)])


def board_of(daemon: Client, board_name: str | None) -> Board:
    """The board to simulate for a running daemon. Says why that may save less than it could."""
    status = daemon.status()
    theirs = status["board"]
    board = find_board(board_name or (theirs if theirs in board_names() else DEFAULT_BOARD))
    if reason := status["mode"]["obstacle"]:
        print(f"The daemon is standing by ({reason}), so it will save nothing.", file=sys.stderr)
    if theirs != board.name:
        print(
            f"The daemon's board is {printable(theirs)}, not {printable(board.name)}: "
            "its frame rates are simulated, and its clocks are not.",
            file=sys.stderr,
        )
    return board
