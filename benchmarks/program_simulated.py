"""Board programs on simulated products that no network has met."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.program_tools import calls, inspector, teach
from benchmarks.report import Row, scratch
from linelens.sdk import encode_picture
from linelens_sim.scenes import smt

_PX_PER_MM, _FAULTY_SHARE = 20, 0.12
_LARGE_MM = 2
_LABELS = {"damaged": "differs"}


def faults(products: int, units: int, first_seed: int = 900_000) -> Iterator[Row]:
    """Half of each product's units are good. The others have a fault at every eighth part."""
    planted, named, kind_right, counts = Counter(), Counter(), Counter(), Counter()
    for seed in range(first_seed, first_seed + products):
        rng = np.random.default_rng(seed)
        product, light = smt.make_product(rng, 110, 80, 500), smt.Light.random(rng)
        photo = partial(_photo, product, light, rng)
        (good := scratch() / f"{seed}.jpg").write_bytes(photo([]))
        smt.write_kicad(product, design := scratch() / f"{seed}.kicad_pcb")
        inspect = inspector(bundle := teach([good], design=design), waive="*")
        counts.update(
            designed=len(product.parts), unchecked=len(bundle.manifest.metrics["unchecked"])
        )
        for _ in range(units // 2):
            counts.update(good=len(product.parts), false=len(calls(inspect(photo([])))))
            made = smt.random_faults(product, rng, _FAULTY_SHARE, 0)
            labels = {each.ref: each.label for each in calls(inspect(photo(made)))}
            for each in made:
                planted[each.kind] += 1
                named[each.kind] += each.ref in labels
                kind_right[each.kind] += labels.get(each.ref) == _LABELS.get(each.kind, each.kind)
    for kind, count in planted.most_common():
        yield Row(
            f"{kind}: the part named; with its kind",
            f"{named[kind]}; {kind_right[kind]} of {count}",
        )
    shares = (f"{each.total() / planted.total():.1%}" for each in (named, kind_right))
    yield Row("All faults, from one photo: the part named; with its kind", "; ".join(shares))
    false = (
        f"{1e6 * counts['false'] / counts['good']:,.0f} ({counts['false']} in {counts['good']:,})"
    )
    yield Row("False calls in a million parts", false)
    yield Row("Parts that are unchecked", f"{counts['unchecked']} of {counts['designed']}")


def blemishes(products: int, units: int, first_seed: int = 930_000) -> Iterator[Row]:
    """Each unit has one blemish anywhere. It counts if it adds a call to that unit."""
    made, seen = Counter(), Counter()
    for seed in range(first_seed, first_seed + products):
        rng = np.random.default_rng(seed)
        product, light = smt.make_product(rng, 50, 36, 70), smt.Light.random(rng)
        good = [scratch() / f"{seed}-{number}.jpg" for number in range(8)]
        for file in good:
            file.write_bytes(_photo(product, light, rng, []))
        smt.write_kicad(product, design := scratch() / f"{seed}.kicad_pcb")
        programs = {n: inspector(teach(good[:n], design=design), waive="*") for n in (1, 8)}
        for number in range(units):
            fault = smt.random_fault(product, None, rng)
            pair = [
                _photo(product, light, np.random.default_rng([seed, number]), faults)
                for faults in ([], [fault])
            ]
            size = f"{_LARGE_MM} mm or more" if fault.amount >= _LARGE_MM else "smaller"
            made.update([fault.kind, size])
            for count, inspect in programs.items():
                clean, spoilt = (
                    {(it.ref, it.label) for it in calls(inspect(file))} for file in pair
                )
                if spoilt - clean:
                    seen.update([(fault.kind, count), (size, count)])
    for what, count in sorted(made.items()):
        yield Row(f"{what}: from 1 photo; from 8", f"{seen[what, 1]}; {seen[what, 8]} of {count}")


def _photo(product, light, rng: np.random.Generator, faults) -> bytes:
    unit = smt.build(product, rng, faults)
    return encode_picture(smt.photograph(unit, rng, light.varied(rng, 0.05), _PX_PER_MM).picture)
