"""`camel-lab evaluate energy`"""

from pathlib import Path

import click

from camel_lab.common.options import NewFile
from cameld.cli import json_option, print_json

_QUICK_PAGES = 30
_TRAINING_GESTURES, _QUICK_TRAINING_GESTURES = 4, 2  # on each page and board
_QUICK_FOLD = 4


@click.command("energy")
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="Score the shipped models on this output of `camel-lab profile`.",
)
@click.option(
    "--traces",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Also play this recording, or every recording in this folder.",
)
@click.option("--quick", is_flag=True, help="A few pages and shorter training, within 45 s.")
@click.option("--report", type=NewFile(), help="Write one self-contained HTML page.")
@click.option(
    "--plot", type=NewFile(), help="Draw each policy's saving and violations (.png or .svg)."
)
@json_option
def command(
    data: Path | None,
    traces: tuple[Path, ...],
    quick: bool,
    report: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Simulate cameld and its baselines on the same gestures, boards and users."""
    from camel_lab.common.folds import split
    from camel_lab.replay.inputs import find_recordings
    from camel_lab.studies.energy import learning, margins, study, tables
    from camel_lab.studies.energy.sessions import some
    from camel_lab.traces import measurements

    recordings = {name: gestures for name, gestures in find_recordings(traces, None) if gestures}
    shipped = measurements.load(measurements.SHIPPED)
    pages = measurements.load(data) if data else shipped
    if quick:
        pages = some(pages if data else split(pages, _QUICK_FOLD)[1], _QUICK_PAGES)
    per_page = _QUICK_TRAINING_GESTURES if quick else _TRAINING_GESTURES
    learn = learning.learn_as_shipped if data else learning.learn_by_fold
    learned = learn(shipped, pages, per_page)
    if quick:
        scenarios = {study.UNCALIBRATED: study.SCENARIOS[study.UNCALIBRATED]}
        design = study.Design(pages, learned, recordings, 1, scenarios, margins.QUICK, False)
    else:
        design = study.Design(pages, learned, recordings, 6, study.SCENARIOS, margins.FULL, True)
    result = study.run(design)
    result["method"] = (
        f"There were {result['gestures']:,} gestures on {len(pages)} pages and "
        f"{len(result['boards'])} boards, "
        + ("with the shipped models." if data else "with models that never saw the page's site.")
        + quick * " A quick run is small, so take it as a rough guide."
    )
    if not (quick or data):
        from camel_lab.studies.energy import model_studies

        result["models"] = model_studies.run(shipped)

    if as_json:
        print_json(result)
    else:
        tables.print_all(result)
    if report:
        from camel_lab.studies.energy.report import page

        report.write_text(page(result), "utf-8")
    if plot:
        from camel_lab.common.plotting import save
        from camel_lab.studies.energy import plots

        save(plots.policies(result), plot)
