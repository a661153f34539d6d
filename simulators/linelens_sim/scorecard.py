"""A scenario's scores beside its limits, for a person and for CI."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rich.table import Table
from rich.text import Text

from linelens_contracts import Outcome
from linelens_sim.scenario import Limits, Scenario
from linelens_sim.score import Score

_FIGURES = ("sent", "repeated", "dropped", *Limits.model_fields, "p50_ms", "rate")
_MISTAKES_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Scorecard:
    scenario: Scenario
    scores: Mapping[str, Score]

    def __getitem__(self, station: str) -> Score:
        return self.scores[station]

    def __repr__(self) -> str:
        return f"Scorecard({'; '.join(self.breaches) or 'within its limits'})"

    @property
    def breaches(self) -> list[str]:
        """A line on each limit that a station went over."""
        return [
            f"{name}: {figure} is {value:g}, and may be {limit:g}"
            for name, score in self.scores.items()
            for figure, limit in self.scenario.limits_at(name)
            if (value := getattr(score, figure)) > limit
        ]

    def total(self, figure: str) -> int:
        return sum(getattr(score, figure) for score in self.scores.values())

    def as_json(self) -> dict[str, Any]:
        stations = {
            name: {figure: round(getattr(score, figure), 4) for figure in _FIGURES}
            | {"outcomes": {outcome: score.outcomes[outcome] for outcome in Outcome}}
            | {"reasons": score.reasons, "models": score.models, "mistakes": score.mistakes}
            for name, score in self.scores.items()
        }
        return {"breaches": self.breaches, "stations": stations}

    def table(self) -> Table:
        table = Table("station", "model", box=None, pad_edge=False, padding=(0, 1, 0, 0))
        table.caption_justify = "left"
        for heading in ("rate/s", *Outcome, "p50 ms", "p99 ms"):
            table.add_column(heading, justify="right")
        for name, score in self.scores.items():
            counts = (str(score.outcomes[outcome]) for outcome in Outcome)
            latencies = f"{score.p50_ms:.1f}", f"{score.p99_ms:.1f}"
            table.add_row(name, score.latest_model, f"{score.rate:.1f}", *counts, *latencies)
            if score.latest_panel:
                table.caption = Text(f"The last fault at {name}: {score.latest_panel}")
        return table

    def summary(self) -> list[str]:
        total = self.total
        lines = [
            f"{total('sent')} simulated frames, {total('losses')} lost, {total('late')} late; "
            f"{total('escapes')} bad parts passed (escapes), "
            f"{total('false_calls')} good ones failed (false calls)."
        ]
        if total("dropped") or total("repeated"):
            lines.append(
                f"The cameras dropped {total('dropped')} more, of which the engine reported "
                f"{total('dropped_and_reported')}, and repeated {total('repeated')}, of which it "
                f"decided {total('decided_twice')} twice."
            )
        for name, score in self.scores.items():
            lines += (f"{name}: {mistake}" for mistake in score.mistakes[:_MISTAKES_SHOWN])
        return lines
