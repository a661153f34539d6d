"""An inspector that makes ten calls on any board, so that only the console is timed."""

from functools import cached_property

from linelens import sdk

CALLS = 10


class Calls(sdk.Inspector):
    name = "calls"

    def inspect(self, samples):
        boxes = [(300 + 330 * n, 300 + 1370 * n % 2300, 160, 110) for n in range(CALLS)]
        findings = [
            sdk.Finding(label="missing", outcome="review", ref=f"C{n}", box=box)
            for n, box in enumerate(boxes)
        ]
        return [sdk.Report(outcome="review", reason="missing", findings=findings) for _ in samples]

    def good_place(self, verdict, finding):
        return sdk.GoodPlace(self._board, finding.box)

    @cached_property
    def _board(self):
        return sdk.decode_file(self.require_bundle().read("board.jpg")).picture


@sdk.hookimpl
def register_inspectors(register):
    register(Calls)
