"""An inspector that lists as many parts as it is told to, so that only what follows is timed."""

from functools import cache

from pydantic import BaseModel

from linelens import sdk


class Parts(BaseModel):
    parts: int = 1


class Findings(sdk.Inspector):
    name = "findings"
    Expect = Parts

    def inspect(self, samples):
        return [_report(each.expect.parts) for each in samples]


@cache
def _report(parts: int) -> sdk.Report:
    findings = [
        sdk.Finding(
            label="ok" if n else "missing",
            outcome="pass" if n else "fail",
            ref=f"C{n}",
            text="100nF 0402",
            box=(n % 40 * 100, n // 40 * 100, 60, 30),
            measurements={"score": n / 1000, "shift_mm": 0.02, "turn_deg": 0.4, "board": 1},
        )
        for n in range(parts)
    ]
    return sdk.Report(outcome="fail", reason="missing", findings=findings)


@sdk.hookimpl
def register_inspectors(register):
    register(Findings)
