"""A replay's figures as tables: for the terminal, and for a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click
from rich.cells import cell_len

from camel_lab.replay.figures import Figures
from camel_lab.replay.lanes import OURS, REFERENCE
from camel_lab.traces.model import NO_GESTURES
from cameld.board import Setting
from cameld.text import printable

_CLIENTS = {
    "relay": "a stock browser behind the relay",
    "extension": "a stock browser behind the relay, with the extension",
    "patched": "a patched browser",
}
_CSV_CONDITIONS = ("board", "page", "user", "client", "refresh_hz")
_CSV_GESTURE = ("trace", "kind", "start_s", "duration_s", "mean_speed", "mean_needed_fps")
_CSV_OUTCOME = ("policy", "mean_asked_fps", "mean_fps", "joules", "violated")
_SIDES = ("with", "without")
_FORMULA_STARTS = tuple("=+-@")


def print_tables(result: Figures) -> None:
    if not result["gestures"]:
        click.echo(NO_GESTURES)
        return
    details = _gestures(result) if len(result["traces"]) == 1 else _traces(result)
    click.echo("\n\n".join([details, _policies(result), summary(result)]))


def summary(result: Figures) -> str:
    if result["gestures"] and not result["decisions"]:
        return (
            f"cameld changes nothing (simulated) for {result['user']}:\n"
            f"at {result['refresh_hz']:g} Hz their targets are too high to pay for a relay, "
            "so `camelctl run` starts none."
        )
    return (
        f"cameld used {abs(result['saving']):.1%} {'less' if result['saving'] >= 0 else 'more'} "
        f"SoC energy than schedutil in these gestures (simulated),\nfor {result['user']},\n"
        f"in {_CLIENTS[result['client']]}: "
        f"{result['page']} on {result['board']} at {result['refresh_hz']:g} Hz."
    )


def write_csv(path: Path, result: Figures) -> None:
    """One row for each gesture under each policy."""
    rows = [
        {name: result[name] for name in _CSV_CONDITIONS}
        | {name: row[name] for name in _CSV_GESTURE}
        | {"policy": policy, "mean_asked_fps": got["mean_asked_fps"], "mean_fps": got["fps"]}
        | {"joules": got["joules"], "violated": int(got["violated"])}
        for row in result["gestures"]
        for policy, got in row["policies"].items()
    ]
    _write(path, [*_CSV_CONDITIONS, *_CSV_GESTURE, *_CSV_OUTCOME], rows)


def write_measured_csv(path: Path, result: Figures) -> None:
    """From a real browser: one row for each gesture with cameld, and one without."""
    rows = [
        {"page": printable(result["page"])}
        | {name: row[name] for name in ("trace", "kind", "start_s", "speed")}
        | {"cameld": side, **row[side]}
        for row in result["gestures"]
        for side in _SIDES
    ]
    _write(path, list(rows[0]), rows)


def measured_table(result: Figures, headings: Mapping[str, str]) -> str:
    """From a real browser. `headings` are those of the figures to show, by their keys."""

    def cells(row: Figures) -> list[str]:
        about = [row["trace"], row["kind"], f"{row['start_s']:.1f}", f"{row['speed']:.0f}"]
        pairs = ([f"{row[s][key]:.0f}" for s in _SIDES if key in row[s]] for key in headings)
        return about + list(map(" / ".join, pairs))

    top = ["Trace", "Gesture", "At, s", "px/s", *headings.values()]
    several = len({row["trace"] for row in result["gestures"]}) > 1
    rows = (row if several else row[1:] for row in (top, *map(cells, result["gestures"])))
    return f"{_aligned(rows)}\nPairs are with cameld / without. Speeds and frame rates are means."


def _write(path: Path, columns: Sequence[str], rows: Iterable[Figures]) -> None:
    def cell(value: object) -> object:
        if isinstance(value, str):
            return _as_text(value)
        return round(value, 6) if isinstance(value, float) else value

    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)


def _as_text(name: str) -> str:
    """A spreadsheet would run a name such as `=cmd|…` as a formula, and make a date of `1-2`."""
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) or name[:1].isdigit() else name


def _gestures(result: Figures) -> str:
    rows = (
        (
            row["kind"],
            f"{row['start_s']:.1f}",
            f"{row['mean_speed']:.0f}",
            f"{row['mean_needed_fps']:.0f}",
            f"{row['mean_target_fps']:.0f}",
            _outcome(row["policies"][OURS]),
            _outcome(row["policies"][REFERENCE]),
            *_clocks(row["setting"] and Setting(**row["setting"])),
        )
        for row in result["gestures"]
    )
    headings = (
        ("", "At", "", "Need", "Aim", OURS, REFERENCE, "CPU floor-cap", "GPU"),
        ("Gesture", "s", "px/s", "fps", "fps", "fps    mJ", "fps    mJ", "MHz", "MHz"),
    )
    return (
        f"{_aligned([*headings, *rows])}\n"
        "Speeds and frame rates are means. ! is a violation: too few frames in some 250 ms.\n"
        "The limits are cameld's that held longest, slowest cluster first. A floor of 0 is\n"
        "none, and * marks a cluster that the browser was confined to."
    )


def _outcome(got: Figures) -> str:
    return f"{got['fps']:.0f}{'!' if got['violated'] else ' '}{got['joules'] * 1000:5.0f}"


def _clocks(setting: Setting | None) -> tuple[str, str]:
    if setting is None:
        return "free", "free"
    limits = (
        f"{floor_khz // 1000}-{cap_khz // 1000}{'*' * (cluster == setting.renderer_cluster)}"
        for cluster, (floor_khz, cap_khz) in enumerate(
            zip(setting.min_khz, setting.max_khz, strict=True)
        )
    )
    return "/".join(limits), str(setting.gpu_max_khz // 1000) if setting.gpu_max_khz else "free"


def _traces(result: Figures) -> str:
    names = list(dict.fromkeys([REFERENCE, *result["policies"]]))

    def cell(name: str, got: Figures) -> str:
        amount = f"{got['joules']:.2f} J" if name == REFERENCE else f"{got['saving']:z.1%}"
        return f"{amount} ({got['violations']})"

    rows = (
        (
            trace["trace"],
            str(trace["gestures"]),
            *(cell(name, trace["policies"][name]) if trace["gestures"] else "" for name in names),
        )
        for trace in result["traces"]
    )
    return (
        f"{_aligned([('Trace', 'Gestures', *names), *rows])}\n"
        "schedutil's energy, and the share of it that each other policy saves. In brackets,\n"
        "the violations: gestures with too few frames in some 250 ms."
    )


def _policies(result: Figures) -> str:
    rows = (
        (
            name,
            f"{got['joules']:.2f}",
            f"{got['saving']:z.1%}",
            f"{got['mean_fps']:.0f}",
            f"{got['violations']} of {len(result['gestures'])}",
        )
        for name, got in result["policies"].items()
    )
    return _aligned([("Policy", "Energy, J", "Saved", "Mean fps", "Violations"), *rows])


def _aligned(rows: Iterable[Sequence[str]]) -> str:
    """The first column to the left, the others to the right. No width cuts a digit off."""
    columns = []
    for number, column in enumerate(zip(*rows, strict=True)):
        width = max(map(cell_len, column))
        gaps = (" " * (width - cell_len(cell)) for cell in column)
        pairs = zip(gaps, column, strict=True)
        columns.append([gap + cell if number else cell + gap for gap, cell in pairs])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
