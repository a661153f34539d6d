"""A line with a console, and the requests that a page would make of it."""

import json

import httpx
import numpy as np

from linelens.sdk import encode_picture
from support import ROOT, eventually, picture_of
from support.line import ProbeLine

TINT_SITE = ROOT / "tests/learning/site"
_PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter((pixel) => pixel === %d).length;
}"""


def pixels(canvas, colour):
    """How many on a page's canvas have just this colour."""
    return canvas.evaluate(_PIXELS % int.from_bytes(bytes([*colour, 255]), "little"))


def tinted(colour):
    return encode_picture(np.full((48, 64, 3), colour, np.uint8), ".png")


class ConsoleLine(ProbeLine):
    def __init__(self, folder, stations, **options):
        super().__init__(folder, stations, console=True, **options)
        self.http = self.closing(httpx.Client(base_url=self.console, timeout=60, trust_env=False))

    def get(self, path, **values):
        return self.http.get(f"/api/{path}", params=values).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(f"/api/{path}", json={"by": "kim"} | body)

    def inspect(self, station, data=None, expect=None, **keys):
        keys["expect"] = json.dumps(expect or {})
        url, data = f"/api/stations/{station}/inspect", picture_of(keys) if data is None else data
        return self.http.post(url, content=data, params=keys).raise_for_status().json()

    def frame(self, station, *arguments, **keys):
        """Has it inspected, and returns its row."""
        return self.row_of(self.inspect(station, *arguments, **keys)["frame"])

    def row_of(self, frame):
        row = self.get("history", frame=frame)["frames"][0]["row"]
        eventually(lambda: self.get(f"frames/{row}")["views"])
        return row

    def decide(self, row, action, inspection="kind", **more):
        body = {"revision": len(self.get(f"frames/{row}")["reviews"])} | more
        return self.post(
            f"frames/{row}/review", inspection=inspection, action=action, **body
        ).json()

    def deeds(self, row):
        return [(it["action"], it["by"]) for it in self.get(f"frames/{row}")["reviews"]]

    def heard(self, kind, serial, count):
        def so_far():
            return [each for each in self.mqtt.distinct(kind) if each["serial"] == serial]

        eventually(lambda: len(so_far()) >= count)
        return so_far()
