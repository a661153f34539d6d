"""Prints the figures of the named sections, or of whole modules, as Markdown tables."""

import argparse
import atexit
import gc
import os
import platform
from importlib import import_module

MODULES = ("engine", "classify", "ocr", "verify", "assembly", "program", "exposure", "equipment")
MODULES += (
    "serving",
    "interfaces",
    "growth",
    "stalls",
    "endurance",
    "console",
    "learning",
    "scale",
)
MODULES += ("program_laying", "program_finding", "adapters", "boards", "codes")
MODULES += ("features", "program_panels")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As in the `linelens` command.
    atexit.register(gc.unfreeze)  # Or zxing-cpp takes what was frozen for a leak.
    modules = {name: import_module(f"benchmarks.{name}") for name in MODULES}
    by_module = {name: module.sections() for name, module in modules.items()}
    by_module["long"] = {  # Only when asked for.
        name: run
        for module in modules.values()
        for name, run in getattr(module, "long_sections", dict)().items()
    }
    sections = {name: run for each in by_module.values() for name, run in each.items()}
    listing = "; ".join(f"{module} ({', '.join(each)})" for module, each in by_module.items())
    parser = argparse.ArgumentParser("python -m benchmarks", epilog=f"Sections: {listing}.")
    parser.add_argument("names", nargs="*", metavar="SECTION", default=MODULES)
    chosen = [name for each in parser.parse_args().names for name in by_module.get(each, [each])]
    if unknown := [name for name in chosen if name not in sections]:
        parser.error(f"unknown section {unknown[0]!r}. Choose from: {listing}")

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in chosen:
        print(f"\n## {name}\n\n| What | Measured |\n|---|---|", flush=True)
        for row in sections[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
