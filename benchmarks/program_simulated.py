"""Board programs on simulated products of 500 parts that no network has met."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks.program_tools import calls, inspector, teach
from benchmarks.report import Row, scratch
from linelens.sdk import encode_picture
from linelens_sim.scenes import smt

_PX_PER_MM, _FAULTY_SHARE = 20, 0.12
_LABELS = {"damaged": "differs"}


def faults(products: int, units: int, first_seed: int = 900_000) -> Iterator[Row]:
    """Half of each product's units are good. The others have a fault at every eighth part."""
    planted, named, kind_right, counts = Counter(), Counter(), Counter(), Counter()
    for seed in range(first_seed, first_seed + products):
        rng = np.random.default_rng(seed)
        product, light = smt.make_product(rng, 110, 80, 500), smt.Light.random(rng)

        def photo(faults, product=product, light=light, rng=rng):
            unit = smt.build(product, rng, faults)
            return encode_picture(
                smt.photograph(unit, rng, light.varied(rng, 0.05), _PX_PER_MM).picture
            )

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
