"""A third party's inspector that knows its board part by part: each part is a patch of colour."""

import cv2
import numpy as np
from pydantic import BaseModel

from linelens import sdk

BARE = (20, 90, 40)
PARTS = {
    "C7": ((60, 40, 40, 20), (200, 150, 90), "100nF"),
    "R2": ((420, 300, 40, 20), (30, 30, 30), "10k"),
    "U1": ((240, 160, 60, 60), (90, 90, 200), "LM358"),
}


def board(without=(), turned=False):
    picture = np.full((400, 600, 3), BARE, np.uint8)
    for x, y, shade in np.random.default_rng(1).integers((0, 0, 120), (600, 400, 250), (400, 3)):
        cv2.circle(picture, (int(x), int(y)), 3, (int(shade),) * 3, -1)
    for ref, ((x, y, width, height), colour, _) in PARTS.items():
        picture[y : y + height, x : x + width] = BARE if ref in without else colour
    return np.ascontiguousarray(picture[::-1, ::-1]) if turned else picture


class Orders(BaseModel):
    outcome: str = "review"
    reason: str = "missing"
    turned: bool = False
    knows_places: bool = True


class Parts(sdk.Inspector):
    name = "parts"
    Expect = Orders

    def inspect(self, samples):
        return [self.report(each.image, each.expect) for each in samples]

    def report(self, picture, orders):
        findings = []
        for ref, ((x, y, width, height), colour, value) in PARTS.items():
            x, y = (600 - x - width, 400 - y - height) if orders.turned else (x, y)
            if tuple(picture[y + 5, x + 5]) != colour:
                said = {"ref": ref, "text": f"missing ({value})", "box": (x, y, width, height)}
                findings.append(sdk.Finding(label="missing", outcome=orders.outcome, **said))
        if not findings:
            return sdk.Report(outcome="pass")
        summary = f"the board is {orders.reason}"
        return sdk.Report(
            outcome=orders.outcome, reason=orders.reason, summary=summary, findings=findings
        )

    def good_place(self, verdict, finding):
        orders = Orders(**verdict.expect)
        place = sdk.GoodPlace(board(), PARTS[finding.ref][0], 180 * orders.turned)
        return place if orders.knows_places else None


@sdk.hookimpl
def register_inspectors(register):
    register(Parts)
