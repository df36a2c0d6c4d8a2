"""What a board can do at each clock, and a setting of its clocks."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from cameld import paths
from cameld.errors import UserError
from cameld.text import printable

_SHIPPED = paths.MODELS / "boards"
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_MAX_FILE_BYTES = 1_000_000  # the largest shipped description has 7 kB

# Where a domain's top step must lie. Each range is narrower than the factor of 1000 between
# neighbouring units, so a table in MHz, Hz, watts or microwatts cannot pass.
_TOP_STEP = {
    "khz": (50_000, 10_000_000, "kHz"),
    "active_mw": (40, 39_000, "milliwatts"),
    "speed": (0.001, 50, "multiples of the profiling host's speed"),
}


@dataclass(frozen=True, slots=True)
class Step:
    """One operating point of a CPU cluster or the GPU."""

    khz: Annotated[int, Field(gt=0)]
    speed: _Positive  # work per second, where one core of the host that profiled the pages does 1
    active_mw: _Positive  # one busy core, above idle
    idle_mw: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0  # the whole domain, always


@dataclass(frozen=True, slots=True)
class Cluster:
    """CPUs that share a clock."""

    cpus: Annotated[tuple[int, ...], Field(min_length=1)]
    core: str
    steps: Annotated[tuple[Step, ...], Field(min_length=1)]  # lowest clock first


@dataclass(frozen=True, slots=True)
class Board:
    __pydantic_config__ = ConfigDict(extra="forbid")  # a misspelt key must not pass for absent

    name: str
    clusters: tuple[Cluster, ...]  # slowest first; none on a machine without cpufreq
    gpu: tuple[Step, ...] = ()  # lowest clock first; none if the GPU's clock is out of our reach
    compatible: tuple[str, ...] = ()  # device-tree names that this description fits
    source: str = ""  # where the figures come from, and how far to trust them
    format: Literal[1] = 1

    def __post_init__(self) -> None:
        for steps in (*(cluster.steps for cluster in self.clusters), self.gpu):
            if any(low.khz >= high.khz for low, high in pairwise(steps)):
                raise ValueError("list each cluster's and the GPU's steps by rising khz")

    @property
    def unlimited(self) -> "Board":
        """The board with all of its steps, which is what stored models are tied to."""
        return self


@dataclass(frozen=True, slots=True)
class LimitedBoard(Board):
    """A board with only the steps that somebody else's standing limits leave to us."""

    whole: Board | None = None

    @property
    def unlimited(self) -> Board:
        return self.whole or self


# How the kernel places threads. An energy-aware scheduler prefers the cheapest core that is fast
# enough, and a cap-aware one also counts a capped core as the slower core that it is.
Scheduling = Literal["plain", "energy-aware", "cap-aware"]


class Setting(NamedTuple):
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
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise ValueError(f"it is longer than {_MAX_FILE_BYTES // 1_000_000} MB")
        board = _adapter().validate_json(data.decode("utf-8-sig", errors="replace"))
        _check_units(board)
    except FileNotFoundError:
        known = ", ".join(board_names())
        raise UserError(f"no board {name_or_file!r}: give a JSON file or one of {known}") from None
    except OSError as error:
        raise UserError(f"cannot read the board {name_or_file!r}: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f"{name_or_file!r} is not a board description: {_why(error)}") from None
    # These reach terminals, logs and status lines, where a control character could forge output.
    return replace(
        board,
        name=printable(board.name),
        source=printable(board.source),
        clusters=tuple(replace(each, core=printable(each.core)) for each in board.clusters),
    )


@cache
def _adapter() -> TypeAdapter[Board]:
    return TypeAdapter(Board)


def _check_units(board: Board) -> None:
    domains = {f"clusters.{index}": each.steps for index, each in enumerate(board.clusters)}
    for where, steps in (domains | ({"gpu": board.gpu} if board.gpu else {})).items():
        for field, (least, most, unit) in _TOP_STEP.items():
            if not least <= (value := getattr(steps[-1], field)) <= most:
                raise ValueError(
                    f"{where}: its top step has {field} = {value}. Give {field} in {unit}, "
                    f"where a top step lies between {least} and {most}"
                )
        if steps[0].khz * 1000 <= steps[-1].khz:
            raise ValueError(f"{where}: its steps mix units. Give every khz in kHz")
        if any(step.idle_mw > _TOP_STEP["active_mw"][1] for step in steps):
            raise ValueError(f"{where}: an idle_mw is too high. Give it in milliwatts")


def _why(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return printable(f"{'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}")
