"""Batches of worn strips, and the reader's loss on them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from linelens.training.loop import best_device
from linelens_plugins.char_ocr.alphabet import CHARACTERS, SHAPES, TO_SHAPES
from linelens_plugins.char_ocr.geometry import STRIP_ROWS, STRIP_SPAN, strip_columns, strip_pitch
from linelens_plugins.char_ocr.training.augmentation import Dice, erode, soften, wear
from linelens_plugins.char_ocr.training.dataset import STORED_MARGIN, STORED_SPAN, Strip
from linelens_plugins.char_ocr.training.network import ReaderNetwork

_TURNED_COLUMNS = 30  # The share that is turned falls with a line's length, as its doubt does.
# The finder may take a logo or a dimple into a line, so some batches reach well past one end.
_OVERREACH, _OVERREACH_SHARE = 2.0, 0.45
_SPELLING_WEIGHT = 0.25
_HALVING_DOUBT = 6  # Entropy, summed over the columns.
_CLASS_OF_CODE = np.array([1 + CHARACTERS.find(chr(it)) for it in range(ord(max(CHARACTERS)) + 1)])


class _Shelf:
    """Strips of one size, on the device."""

    def __init__(self, strips: Sequence[Strip]) -> None:
        device = best_device()
        self.pixels = torch.from_numpy(np.stack([strip.pixels for strip in strips])).to(device)
        facts = [(s.aspect, bool(s.underlined), s.underlined is not None) for s in strips]
        self.facts = torch.from_numpy(np.array(facts, np.float32)).to(device)
        self.aspect = float(np.median([strip.aspect for strip in strips]))
        self.columns = strip_columns(self.aspect)
        spelt = _classes([strip.text for strip in strips])
        unspaced = _classes([strip.text.replace(" ", "") for strip in strips])
        self.targets = [TO_SHAPES.argmax(1)[unspaced], spelt]


def _classes(texts: Sequence[str]) -> np.typing.NDArray[np.int64]:
    codes = np.array(texts, str)
    return _CLASS_OF_CODE[codes.view(np.uint32).reshape(len(texts), -1)]


class ReaderBatches:
    def __init__(self, strips: Sequence[Strip], rng: np.random.Generator) -> None:
        by_size = defaultdict(list)
        for strip in strips:
            by_size[strip.pixels.shape].append(strip)
        self._shelves = [_Shelf(each) for each in by_size.values()]
        # Short lines cost less and have fewer characters to teach, so they come up more often.
        shares = np.array([len(each.pixels) / each.columns**0.9 for each in self._shelves])
        self._shares = shares / shares.sum()
        self._shape_of = torch.from_numpy(TO_SHAPES.argmax(1)).to(best_device())
        self._rng = rng

    def loss(self, reader: ReaderNetwork, count: int) -> Tensor:
        shelf = self._shelves[self._rng.choice(len(self._shelves), p=self._shares)]
        chosen = self._rng.integers(len(shelf.pixels), size=count)
        on_device = torch.from_numpy(chosen).to(best_device())
        aspect, underlined, known = shelf.facts[on_device].unbind(1)
        upright = count - round(count * min(_TURNED_COLUMNS / shelf.columns, 0.3))
        columns = shelf.columns + 8 * round(shelf.columns * self._rng.integers(-1, 2) / 64)
        overreach = _OVERREACH * (self._rng.random() < _OVERREACH_SHARE * min(shelf.aspect / 5, 1))
        columns += 8 * round(overreach * strip_pitch(shelf.aspect) / 8)
        strips = _worn(shelf.pixels[on_device, None].float(), aspect, columns, overreach)
        logits, traits = reader(torch.cat([strips[:upright], strips[upright:].flip(2, 3)]))

        spelt = logits[:upright].transpose(0, 1).log_softmax(2)
        shapes = spelt.new_full((*spelt.shape[:2], len(SHAPES)), 1e-12)
        shapes = shapes.index_add(2, self._shape_of, spelt.exp()).log()
        by_shape, by_spelling = (
            _ctc(scores, targets[chosen[:upright]])
            for scores, targets in zip((shapes, spelt), shelf.targets, strict=True)
        )
        is_upright = (torch.arange(count, device=traits.device) < upright).float()
        direction = functional.binary_cross_entropy_with_logits(traits[:, 0], is_upright)
        bar = functional.binary_cross_entropy_with_logits(
            traits[:, 1], underlined * is_upright, known
        )
        reading = (by_shape + _SPELLING_WEIGHT * by_spelling) * _legibility(shapes.detach())
        return reading.sum() / count + 2 * direction + bar


def _legibility(scores: Tensor) -> Tensor:
    """Lines that nobody could read would drown the others in noise. The weight looks only at the
    reader's doubt and never at the label, so that its confidence stays honest.
    """
    weights = 1 / (_HALVING_DOUBT - (scores.exp() * scores).sum((0, 2)))
    return weights / weights.mean()


def _ctc(scores: Tensor, targets: np.typing.NDArray[np.int64]) -> Tensor:
    return functional.ctc_loss(
        scores,
        torch.from_numpy(targets).to(scores.device),
        torch.full((len(targets),), len(scores)),
        torch.from_numpy((targets > 0).sum(1)),
        reduction="none",
        zero_infinity=True,
    )


@torch.no_grad()
def _worn(stored: Tensor, aspect: Tensor, columns: int, overreach: float) -> Tensor:
    """Cut as loosely as the finder might, then bent, thickened, stained and badly lit."""
    dice, device = Dice(len(stored), stored.device), stored.device
    half = aspect.view(-1, 1, 1, 1) / 2
    lead = overreach * dice.chance(0.65)
    start = -half - dice.between(0.35, 1.45) - lead
    end = half + dice.between(0.35, 1.45) + overreach - lead
    across = (torch.arange(columns, device=device) + 0.5) / columns
    down = ((torch.arange(STRIP_ROWS, device=device) + 0.5) / STRIP_ROWS - 0.5)[:, None]
    x = start + (end - start) * across
    y = down * STRIP_SPAN * dice.between(-0.16, 0.16).exp() + dice.between(-0.1, 0.1)
    tilt = dice.between(-0.16, 0.16) / half.clamp(min=1.2)
    bend = dice.field(STRIP_ROWS, columns, 8, channels=2) * dice.sometimes(0.6, 0.04)
    grid_x = (x + y * (dice.between(-0.06, 0.06) - tilt) + bend[:, :1]) / (half + STORED_MARGIN)
    grid_y = (y + x * tilt + bend[:, 1:]) / (STORED_SPAN / 2)
    grid = torch.stack([grid_x[:, 0], grid_y[:, 0]], 3)
    strips = functional.grid_sample(stored, grid, padding_mode="border", align_corners=False)

    text = strips[:, :, 8:24, columns // 2 - columns // 5 : columns // 2 + columns // 5]
    contrast, middle = torch.std_mean(text, (2, 3), keepdim=True)
    # Overexposure swells bright strokes, and worn print is thin.
    bloom = torch.minimum(soften(strips) * 2 - middle + contrast, middle + 1.5 * contrast)
    strips = torch.lerp(strips, torch.maximum(strips, bloom), dice.sometimes(0.2, 0.8))
    strips = torch.lerp(strips, erode(strips), dice.sometimes(0.12, 0.6))
    # The paper's occlusion: here and there a piece is lost, or blotted.
    stain = (dice.field(STRIP_ROWS, columns, 4) - 2.6 + dice.sometimes(0.3, 1.2)) * 3
    strips = torch.lerp(strips, middle + contrast * dice.between(-1.5, 2.2), stain.clamp(0, 1))
    # Dust glints anywhere, where a point has room of its own.
    dust = (dice.field(STRIP_ROWS, columns, 2) - dice.between(1.9, 2.7)) * 4 * dice.chance(0.25)
    glint = torch.maximum(strips, middle + contrast * dice.between(1.5, 5))
    strips = torch.lerp(strips, glint, dust.clamp(0, 1))
    # Inspection cameras often drive white print and metal alike to full white.
    gain = 1 + dice.sometimes(0.2, 1) * (middle < 120)
    return wear((strips * gain).clamp(max=255), dice, contrast)
