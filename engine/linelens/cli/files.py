"""`inspect` and `eval`: files through an inspector, with no bus."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linelens.base.errors import LinelensError
from linelens.cli.options import AsJson, Expect, InspectorName, Model, Paths, Settings, pairs
from linelens.cli.output import echo_outcome, echo_table, exit_code, printable

if TYPE_CHECKING:
    from linelens.data.datasets import Example
    from linelens.data.evaluation import Evaluation
    from linelens.imaging.pictures import Picture
    from linelens.inspection.offline import FileInspector

_CONFUSIONS_SHOWN = 10
_WIDEST_MATRIX = 10
_TITLE_WIDTH = 18


def inspect(
    inspector: InspectorName,
    paths: Paths,
    model: Model = None,
    expect: Expect = None,
    settings: Settings = None,
    as_json: AsJson = False,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each picture with its verdict drawn.")
    ] = None,
    barcode: Annotated[
        bool, typer.Option("--barcode", help="Read the serial from a code in the picture.")
    ] = False,
    pattern: Annotated[
        str | None,
        typer.Option("--barcode-pattern", metavar="REGEX", help="Read it from a code like this."),
    ] = None,
    skip: Annotated[
        list[int] | None, typer.Option(metavar="N", min=1, help="Skip this board of a panel.")
    ] = None,
    skip_marked: Annotated[
        bool, typer.Option("--skip-marked", help="Skip boards that are crossed out or bad-marked.")
    ] = False,
) -> None:
    """Inspect files or folders, with no bus.

    With no --expect, it only identifies what it sees. Like eval, it uses up to eight cores once it
    has over two seconds of work left.

    Exits with 2 if any is an error, else 1 if any is a fail or a review, else 0.
    """
    from linelens.data.datasets import find_examples

    expected = pairs(expect)
    reading = {"pattern": pattern} if barcode or pattern is not None else None
    files = _open(inspector, model, pairs(settings), not expected, reading, skip or (), skip_marked)
    outcomes = set()
    examples = find_examples(paths, files.views, files.input)
    verdicts = files.inspect_all(examples, [expected] * len(examples))
    for example, verdict in zip(examples, verdicts, strict=True):
        outcomes.add(verdict.outcome)
        if as_json:
            typer.echo(verdict.to_json().decode())
        else:
            names = " ".join(map(str, example.files.values()))
            names += f"  {verdict.serial}" if verdict.serial else ""
            echo_outcome(verdict.outcome, names, verdict.reason, verdict.summary)
            for board in verdict.boards:
                words = f"  board {board.board}", board.serial, board.outcome, board.reason
                typer.echo(printable("  ".join(filter(None, words))))
        if draw:
            _save(example, files.draw(example, verdict), draw)
    raise typer.Exit(exit_code(outcomes))


def evaluate(
    inspector: InspectorName,
    dataset: Annotated[Path, typer.Argument(help="A dataset; its test/ is used if it has one.")],
    model: Model = None,
    settings: Settings = None,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where the plot goes; else plots/ in LINELENS_HOME."),
    ] = None,
) -> None:
    """Score a model on a labelled dataset."""
    from linelens.base.home import home_folder

    files = _open(inspector, model, pairs(settings), identify=True)
    evaluation = files.inspector.evaluate(dataset, files.judge)
    if as_json:
        typer.echo(evaluation.model_dump_json())
    else:
        _echo_evaluation(evaluation)
    if evaluation.plot:
        scored = evaluation.model or inspector
        plot = plot or home_folder() / "plots" / f"{scored}.png"
        evaluation.plot.save(plot, f"{scored} on {printable(dataset.resolve().name)}")
        typer.echo(f"{'plot':{_TITLE_WIDTH}} {plot}", err=as_json)
    elif plot:
        raise LinelensError(f"--plot: the evaluation of {inspector} has no plot for this dataset")


def _open(
    name: str,
    model: str | None,
    settings: dict[str, Any],
    identify: bool,
    barcode: Mapping[str, Any] | None = None,
    skip: Sequence[int] = (),
    skip_marked: bool = False,
) -> FileInspector:
    from linelens.base.home import home_folder
    from linelens.base.validation import validate
    from linelens.config.stations import BarcodeConfig
    from linelens.inspection.barcodes import Barcode
    from linelens.inspection.offline import FileInspector
    from linelens.inspection.steps import find_model, make_step
    from linelens.models.registry import Registry
    from linelens.plugin.discovery import Plugins

    inspector = Plugins().inspector(name)
    stored = find_model(inspector, model, Registry(home_folder()))
    step = make_step(name, inspector, stored, settings=settings, identify=identify)
    if barcode is not None:
        pattern = validate(BarcodeConfig, barcode, "barcode").pattern
        step = replace(step, barcode=Barcode(step.views, pattern))
    return FileInspector(replace(step, skip_marked=skip_marked), inspector, skip)


def _save(example: Example, drawings: Mapping[str, Picture], folder: Path) -> None:
    from linelens.imaging.pictures import encode_picture

    folder.mkdir(parents=True, exist_ok=True)
    for view, drawn in drawings.items():
        file = example.files[view]
        target, copy = folder / f"{file.stem}.jpg", 1
        while target.exists() or target.is_symlink():  # Perhaps the original, or a link out.
            copy += 1
            target = folder / f"{file.stem}-{copy}.jpg"
        target.write_bytes(encode_picture(drawn))


def _echo_evaluation(evaluation: Evaluation) -> None:
    def mistakes(label: str) -> str:
        named = evaluation.confusion[label]
        return ", ".join(f"{count} {other}" for other, count in named.items() if other != label)

    if evaluation.per_class:
        echo_table(
            ("class", "count", "right", "recall", "review", "taken for"),
            (
                (name, each.count, each.right, f"{each.recall:.1%}", each.review, mistakes(name))
                for name, each in evaluation.per_class.items()
            ),
        )
        _echo_matrix(evaluation.confusion)
    elif confused := [
        (truth, named, count)
        for truth, counts in evaluation.confusion.items()
        for named, count in counts.items()
    ]:
        commonest = sorted(confused, key=lambda row: -row[2])[:_CONFUSIONS_SHOWN]
        echo_table(("true", "taken for", "count"), commonest)
    typer.echo()
    for name, value in evaluation:
        if name == "false_calls" and (stopped := evaluation.good_stopped or 0) > value:
            value = (
                f"{stopped} good frames stop: {value} fail, {stopped - value} as review or error"
            )
        if name in ("per_class", "confusion", "plot", "good_stopped") or (
            value is None and name != "model"
        ):
            continue
        for key, each in value.items() if isinstance(value, dict) else [("", value)]:
            title = f"{name.replace('_', ' ')} {key}"
            typer.echo(f"{title:{_TITLE_WIDTH}} {_figure(name, each)}")


def _echo_matrix(confusion: Mapping[str, Mapping[str, int]]) -> None:
    columns = list(dict.fromkeys([*confusion, *(n for row in confusion.values() for n in row)]))
    if len(columns) <= _WIDEST_MATRIX:
        typer.echo()
        rows = ((truth, *(row.get(n, 0) for n in columns)) for truth, row in confusion.items())
        echo_table(("true \\ named", *map(printable, columns)), rows)


def _figure(name: str, value: object) -> str:
    """A fraction is a share, unless its name ends in a unit."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.3g}" if name.endswith(("_deg", "_mm", "_ms")) else f"{value:.1%}"
