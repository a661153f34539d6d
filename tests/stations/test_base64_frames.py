import base64
import json

import numpy as np
import pytest

from linelens.sdk import encode_picture
from linelens.stations.base64_frames import base64_refusal


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif", ".webp"])
def test_a_picture_that_is_sent_as_text_is_named(suffix):
    file = encode_picture(np.zeros((32, 32, 3), np.uint8), suffix)
    text = base64.b64encode(file)
    in_json = json.dumps({"id": "1", "image": text.decode()}).encode()
    for header, data in ((b"", text), (b"{}", b"data:image/png;base64," + text), (in_json, b"")):
        assert "base64" in base64_refusal(header, data, is_sound=True).summary
    assert base64_refusal(in_json, file, is_sound=True) is None
