"""What a board can do at each clock, and a setting of its knobs."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from cameld import paths
from cameld.errors import UserError

_SHIPPED = paths.MODELS / "boards"


class Step(Struct, frozen=True):
    """One operating point of a CPU cluster or the GPU."""

    khz: int
    speed: float  # work per second, where one core of the host that profiled the pages does 1
    active_mw: float  # one busy core, above idle
    idle_mw: float = 0.0  # the whole domain, busy or not


class Cluster(Struct, frozen=True):
    """CPUs that share a clock."""

    cpus: tuple[int, ...]
    core: str
    steps: tuple[Step, ...]  # slowest first


class Board(Struct, frozen=True):
    name: str
    clusters: tuple[Cluster, ...]  # slowest first; none on a machine without cpufreq
    gpu: tuple[Step, ...] = ()  # slowest first; none if the GPU's clock is out of our reach
    compatible: tuple[str, ...] = ()  # device-tree names that this description fits
    source: str = ""  # where the figures come from, and how far to trust them
    format: Literal[1] = 1


class Setting(Struct, frozen=True, cache_hash=True):
    """What the hardware is asked for during a gesture. Tuples follow `Board.clusters`."""

    min_khz: tuple[int, ...]  # 0 leaves the floor alone
    max_khz: tuple[int, ...]
    gpu_max_khz: int | None
    renderer_cluster: int | None  # None leaves placement to the scheduler


def board_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.json"))


def load_board(name_or_file: str) -> Board:
    """Read a shipped description by name, or the operator's own by path."""
    name = name_or_file.lower()
    path = _SHIPPED / f"{name}.json" if name in board_names() else Path(name_or_file)
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Board)
    except FileNotFoundError:
        known = ", ".join(board_names())
        raise UserError(f"no board {name_or_file!r}: give a JSON file or one of {known}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not a board description: {error}") from None
