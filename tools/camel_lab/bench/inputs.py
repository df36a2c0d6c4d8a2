"""Inputs for timing commands. A `scale` of 1 is the usual size."""

import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

import numpy as np

from camel_lab.sim.calibration import sit
from camel_lab.sim.users import Answerer, population
from camel_lab.studies.layout.timings import FILE_NAME
from camel_lab.traces import input_codes as codes
from camel_lab.traces import measurements
from cameld import paths
from cameld.board import Board
from cameld.policy.frontier import frontier
from cameld.predict.fps import config_inputs
from cameld.profiling.pages import make_page, shipped_specs
from cameld.protocol import limits
from cameld.protocol.messages import KINDS, VERSION, Gesture, Hello, Page, Phase, to_map
from cameld.store.days import Day, Days
from cameld.store.fps import BoardFps, Report, Sample, UserFps, fingerprint, today
from cameld.store.users import Store

# The usual sizes.
CLIENTS = 3
REPORTS = 200
SWIPES = 120
REPLAYED_SWIPES = 10
TRACES = 5
DAYS = 37  # ten times that is all that is kept
LAUNCHERS = 100
MEASURED_PAGES = 15
PAGE_MESSAGES = 10

_UNSCALED = ("depth", "text_share", "image_share", "overdraw")


def write(folder: Path, scale: int, page: Page) -> None:
    """The files that `cases` names."""
    _write_trace(folder / "long.evemu", SWIPES * scale)
    _write_trace(folder / "short.evemu", REPLAYED_SWIPES * scale)
    _write_recording(folder / "long.jsonl", SWIPES * scale)
    (folder / "traces").mkdir()
    for number in range(TRACES * scale):
        _write_trace(folder / "traces" / f"{number}.evemu", 1)
    spec = {name: n * (1 if name in _UNSCALED else scale) for name, n in shipped_specs()[0].items()}
    (folder / "page.html").write_text(make_page(spec, seed=0))
    _write_launchers(folder / "share/applications", LAUNCHERS * scale)
    _write_measured(folder / "data", MEASURED_PAGES * scale)

    _write_messages(folder / "hello", [])
    _write_messages(folder / "pages", [enlarged(page, scale)] * PAGE_MESSAGES)


def enlarged(page: Page, scale: int) -> Page:
    features = page.features.items()
    copies = {f"{name}.{n}": value for n in range(scale - 1) for name, value in features}
    viewports = (page.viewports * scale)[: limits.VIEWPORTS]
    return replace(page, features=page.features | copies, viewports=viewports)


def add_ratings(store: Store, uid: int, sessions: int) -> None:
    store.user(uid).ratings.append(sit(Answerer(population(seed=0)[0])) * sessions)


def add_days(store: Store, uid: int, count: int) -> None:
    dates = (date.today() - timedelta(days=ago) for ago in reversed(range(count)))
    days = [Day(each, 500, 600, 24_000, 12_000, 500, 80, 60, 0.3, 7200) for each in dates]
    Days(store.user_dir(uid)).add(days)


def add_reports(store: Store, uid: int, board: Board, count: int) -> UserFps:
    """What a board would report that is a third as fast as the models think."""
    random = np.random.default_rng(0)
    base, levels = BoardFps(store, fingerprint(board)).load()[0], frontier(board)
    reports = []
    for number in range(count):
        kind, page = KINDS[number % len(KINDS)], number // 40
        features = dict.fromkeys(base.models[kind].names, float(page))
        row = config_inputs(
            board, levels[random.integers(len(levels))].setting, random.uniform(100, 3000)
        )
        most_fps = base.models[kind].capacity(features, np.array([row], dtype=np.float32))[0]
        fps = min(float(most_fps) * random.lognormal(0, 0.1) / 3, 60)
        sample = Sample(kind, page, features, row, 60, fps, fps < 60)
        reports.append(Report(sample, base.basis(kind), today(), sample.limited, capped=True))
    user = UserFps(store, uid)
    user.reports.append(reports)
    return user


def _write_trace(path: Path, count: int) -> None:
    """Swipes at 120 Hz. Each takes half a second up a 1080 × 1920 screen."""
    reports = 60  # in a swipe, the lift included
    with path.open("w") as trace:
        for index in range(count * reports):
            swipe, step = divmod(index, reports)
            axes = {codes.ABS_MT_TRACKING_ID: swipe} if step == 0 else {}
            if step == reports - 1:
                axes[codes.ABS_MT_TRACKING_ID] = -1
            else:
                axes[codes.ABS_MT_POSITION_X] = 100 + step
                axes[codes.ABS_MT_POSITION_Y] = 1800 - 25 * step
                axes[codes.ABS_MT_PRESSURE] = 40 + step % 3
            events = [(codes.EV_ABS, code, value) for code, value in axes.items()]
            for kind, code, value in [*events, (codes.EV_SYN, codes.SYN_REPORT, 0)]:
                trace.write(f"E: {index / 120:.6f} {kind:04x} {code:04x} {value:04}\n")


def _write_recording(path: Path, count: int) -> None:
    """As `camelctl record` saves scrolls of a second, with ten messages each."""
    phases: list[Phase] = ["update"] * 10
    phases[0], phases[-1] = "begin", "end"
    with path.open("w") as trace:
        trace.write('{"cameld_trace": 1}\n')
        for seq, phase in enumerate(phases * count):
            message = to_map(Gesture(1, seq, "scroll", phase, 500))
            trace.write(json.dumps({"t_s": seq / 10, "client": 1, **message}) + "\n")


def _write_launchers(folder: Path, count: int) -> None:
    """One in fifty is a browser's. Most of a real launcher is translations."""
    folder.mkdir(parents=True)
    names = "".join(f"Name[l{language}]=Program\n" for language in range(100))
    browser = "Categories=Network;WebBrowser;\nMimeType=x-scheme-handler/https;\n"
    for number in range(count):
        entry = f"[Desktop Entry]\nType=Application\nName=Program\n{names}Exec=true %U\n"
        (folder / f"program{number}.desktop").write_text(entry + browser * (number % 50 == 0))


def _write_measured(folder: Path, count: int) -> None:
    """As `camel-lab profile` would leave it: some of the shipped pages, and their style timings."""
    folder.mkdir()
    names = set()
    for name in islice(measurements.names(measurements.SHIPPED), count):
        shutil.copy(measurements.page_file(measurements.SHIPPED, name), folder)
        names.add(name)
    setup, *visits = (paths.MODELS / "layout" / FILE_NAME).read_bytes().splitlines(keepends=True)
    kept = (visit for visit in visits if json.loads(visit)["page"] in names)
    (folder / FILE_NAME).write_bytes(setup + b"".join(kept))


def _write_messages(path: Path, messages: Sequence[Page]) -> None:
    """What a browser writes to the native host."""
    maps = [{"type": "connect"}, *map(to_map, (Hello(VERSION, "camel-lab"), *messages))]
    texts = (json.dumps(each).encode() for each in maps)
    path.write_bytes(b"".join(len(text).to_bytes(4, sys.byteorder) + text for text in texts))
