"""A sink that writes down all that it is given, as a plugin for the harness's engine alone."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from linelens.sdk import Sink, hookimpl
from linelens_contracts import Result, Verdict

FILE_NAME = "sink.jsonl"


class LedgerSink(Sink[Any]):
    name = "fault-ledger"

    def write(self, result: Result, verdicts: Sequence[Verdict]) -> None:
        with Path(FILE_NAME).open("ab", buffering=0) as file:  # One write, so a kill cuts no line.
            file.write(b"".join(verdict.to_json() + b"\n" for verdict in verdicts))


@hookimpl
def register_sinks(register: Callable[[type[Sink[Any]]], None]) -> None:
    register(LedgerSink)


def install(folder: Path) -> Path:
    """Returns what to add to PYTHONPATH."""
    (record := folder / "site" / "fault_ledger-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: fault-ledger\nVersion: 1\n", encoding="utf-8")
    entry_point = f"[linelens]\nfault-ledger = {__name__}\n"
    (record / "entry_points.txt").write_text(entry_point, encoding="utf-8")
    return record.parent.absolute()
