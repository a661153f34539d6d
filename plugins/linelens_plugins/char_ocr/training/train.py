"""Trains the finder and the reader, from scratch or on from a model, and writes their bundle."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import torch
from torch import Tensor, nn

from linelens import sdk
from linelens.sdk import Bundle, LabelledFile, LinelensError, Manifest
from linelens.training.export import export_onnx
from linelens.training.golden import GOLDEN_SAMPLES, write_golden
from linelens.training.loop import best_device, fit, seeded
from linelens.training.progress import say
from linelens.training.weights import load_weights, save_weights
from linelens_plugins.char_ocr.alphabet import CHARACTERS, classes_of
from linelens_plugins.char_ocr.expectation import ExpectedMarking
from linelens_plugins.char_ocr.finding import FINDER
from linelens_plugins.char_ocr.geometry import STRIP_ROWS
from linelens_plugins.char_ocr.inspector import CharOcr
from linelens_plugins.char_ocr.reading import READER
from linelens_plugins.char_ocr.settings import OcrSettings, Thresholds
from linelens_plugins.char_ocr.training import gathering
from linelens_plugins.char_ocr.training.coreset import coreset
from linelens_plugins.char_ocr.training.dataset import Dataset
from linelens_plugins.char_ocr.training.finder_batches import FinderBatches
from linelens_plugins.char_ocr.training.network import Networks
from linelens_plugins.char_ocr.training.options import Options
from linelens_plugins.char_ocr.training.reader_batches import ReaderBatches

_SCRATCH_RATE, _TUNING_RATE = 3e-3, 1e-4
_FREE_NORM_SHARE = 0.85
_UNLEARNT = -3.0


def train(rows: Sequence[LabelledFile], out: Path, options: Options) -> Bundle:
    start = _starting_model(options.start)
    dataset = _gather(rows, start, options)
    with seeded(options.seed) as rng:
        networks = Networks()
        if start:
            _restore(networks, start)
        strips = dataset.strips
        if options.coreset:
            strips = coreset(strips, options.coreset, options.share, rng)
        say(f"Learning from {len(strips):,} lines in {len(rows):,} pictures.")
        tuned = None if options.thorough else start
        rehearsed = gathering.load_rehearsal(tuned) if tuned and options.rehearse else []
        sources = [ReaderBatches(each, rng) for each in (strips, rehearsed) if each]
        rate = options.rate or (_TUNING_RATE if tuned else _SCRATCH_RATE)

        def reading_loss() -> Tensor:
            size = options.batch // len(sources)
            return torch.stack([each.loss(networks.reader, size) for each in sources]).mean()

        def teach(network: nn.Module, loss: Callable[[], Tensor], steps: int, title: str) -> None:
            # A batch is small and of one kind, so its statistics are not those of all pictures.
            free = 0 if rehearsed else round(_FREE_NORM_SHARE * steps)
            next_loss, rates = _freezing(network, loss, free), {network: rate}
            with _fast_products():
                fit(
                    network, next_loss, steps, rates, weight_decay=0.05, muon=not tuned, title=title
                )

        if options.finder_steps:
            frames = FinderBatches(dataset.frames)
            dataset.frames.clear()  # The batches hold a copy, of gigabytes.
            finding_loss = partial(frames.loss, networks.finder, options.batch // 8)
            teach(networks.finder, finding_loss, options.finder_steps, "Training the finder")
        if options.steps:
            teach(networks.reader, reading_loss, options.steps, "Training the reader")
        gathering.save_rehearsal(rehearsed or strips, out, rng)
        # A few steps do not teach the signs that an older model lacks, so it is not given them.
        labels = tuned.manifest.labels if tuned else list(CHARACTERS)
        _export(networks, labels, out)
    stage = options.model_dump(exclude={"start"}, exclude_none=True) | {"rate": rate}
    stage |= {"pictures": len(rows), "lines": len(strips), "device": best_device().type}
    earlier = start.manifest.origin.get("stages", []) if start else []
    manifest = Manifest(
        inspector=CharOcr.name,
        labels=labels,
        thresholds=Thresholds().model_dump(),
        origin={"stages": [*earlier, stage]},
    )
    files = [row.file for row in rows[:: max(1, len(rows) // 40)]]
    files += [start.folder / each.views[""] for each in start.manifest.golden] if start else []
    golden = _golden(Bundle.seal(out, manifest), files)
    return Bundle.seal(out, manifest.model_copy(update={"golden": golden}))


def _starting_model(start: str) -> Bundle | None:
    if start == "scratch":
        return None
    return Bundle.open(CharOcr.shipped_model if start == "shipped" else Path(start))


def _restore(networks: Networks, start: Bundle) -> None:
    """An earlier release's model has fewer classes, and a finder that sees no colour."""
    fresh, weights = networks.state_dict(), load_weights(start)
    try:
        weights.setdefault("finder.colour.weight", fresh["finder.colour.weight"])
        for name, unlearnt in (("reader.classes.weight", 0), ("reader.classes.bias", _UNLEARNT)):
            wide = torch.full_like(fresh[name], unlearnt)
            wide[classes_of(start.manifest.labels)] = weights[name].float()
            weights[name] = wide
        networks.load_state_dict(weights)
    except (RuntimeError, KeyError, ValueError):
        raise LinelensError(
            "the starting model has other networks than this release trains; "
            "run `train char-ocr` on its dataset, from the shipped model"
        ) from None


def _gather(rows: Sequence[LabelledFile], start: Bundle | None, options: Options) -> Dataset:
    if start is None and not options.finder_steps:
        raise LinelensError("training from scratch needs finder_steps too")
    if all("lines" in row.cells for row in rows):
        dataset = gathering.gather_placed(rows, frames_wanted=options.finder_steps > 0)
    elif start and not options.finder_steps:
        dataset = gathering.gather_unplaced(rows, CharOcr(start, OcrSettings()).reader)
    else:
        raise LinelensError("training the finder needs a `lines` column, as `simulate` writes it")
    if not dataset.strips:
        raise LinelensError("none of the labelled lines was found, so there is nothing to learn")
    return dataset


def _freezing(network: nn.Module, loss: Callable[[], Tensor], free: int) -> Callable[[], Tensor]:
    """After `free` steps, batch normalisation keeps its statistics, as it does when inspecting."""
    step = count()

    def next_loss() -> Tensor:
        if next(step) == free:
            network.eval()
        return loss()

    return next_loss


@contextmanager
def _fast_products() -> Iterator[None]:
    """Muon's products are a fifth of a step in 32 bits. This allows 16, where that is faster."""
    precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(precision)


def _export(networks: Networks, labels: Sequence[str], out: Path) -> None:
    classes, kept = networks.cpu().reader.classes, classes_of(labels)
    classes.weight, classes.bias = (nn.Parameter(it[kept]) for it in (classes.weight, classes.bias))
    save_weights(networks, out)
    frame, strip = torch.rand(1, 3, 64, 96) * 255, torch.rand(1, 1, STRIP_ROWS, 96) * 255
    sides = {2: "rows", 3: "columns"}
    export_onnx(networks.finder, frame, out / FINDER, ["cores", "traits"], free_axes=sides)
    export_onnx(
        networks.reader, strip, out / READER, ["logits", "traits"], free_axes={3: "columns"}
    )


def _golden(bundle: Bundle, files: Sequence[Path]) -> list[sdk.Golden]:
    """Small pictures that read clearly, since a doubtful one may tip on another processor."""
    inspector = CharOcr(bundle, OcrSettings())
    clear = []
    for file in files:
        try:
            picture = sdk.read_picture(file)
        except sdk.Undecodable:
            continue
        (report,) = inspector.inspect([sdk.Sample({"": picture}, ExpectedMarking())])
        if report.findings and all((each.confidence or 0) > 0.97 for each in report.findings):
            bare = [each.model_copy(update={"measurements": {}}) for each in report.findings]
            clear.append(({"": picture}, bare))
    clear.sort(key=lambda sample: sample[0][""].size)
    return write_golden(bundle.folder, clear[:GOLDEN_SAMPLES])
