import json
import re
import string
from functools import reduce
from itertools import pairwise
from operator import getitem

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens_contracts import FrameHeader, Outcome, Result, Topics, worst
from linelens_contracts.schema import SCHEMA_FOLDER, generated_files
from linelens_contracts.spelling import canonical
from linelens_contracts.topics import check_name
from linelens_contracts.wire import (
    BadHeader,
    decode_header,
    encode_header,
    join_payload,
    split_payload,
)
from support import png
from support.docs import code_blocks

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=300),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


def test_the_schema_files_and_the_asyncapi_document_are_current():
    stored = {file.name: file.read_text() for file in SCHEMA_FOLDER.iterdir()}
    assert stored == generated_files(), "run `make schemas`"


def test_the_asyncapi_document_has_every_topic_and_no_loose_reference():
    text = generated_files()["asyncapi.json"]
    document = json.loads(text)
    for path in re.findall(r'"\$ref": "#/(.*?)"', text):
        reduce(getitem, path.split("/"), document)
    not_mqtt_topics = {"capture", "station_of_frame"}
    topics = {name for name in vars(Topics) if name[0] != "_"} - not_mqtt_topics
    assert document["channels"].keys() == topics
    for channel in document["channels"].values():
        assert re.findall(r"{(\w+)}", channel["address"]) == list(channel["parameters"])


def test_the_commands_in_the_guide_fit_their_schema():
    schema = json.loads(generated_files()["command.schema.json"])
    blocks = (
        text for _, language, text in code_blocks("guides/controllers.md") if language == "json"
    )
    commands = [
        json.loads(row) for text in blocks for row in text.splitlines() if '"command"' in row
    ]
    assert len({each["command"] for each in commands}) == 5
    for command in commands:
        jsonschema.validate(command, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(commands[0] | {"serail": "SN1"}, schema)


def test_outcomes_combine_to_the_worst():
    for better, worse in pairwise(map(Outcome, ["pass", "review", "error", "fail"])):
        assert worst([better, worse]) is worst([worse, better]) is worse
    assert worst([]) is Outcome.ERROR
    assert {each: each.code for each in Outcome} == {"pass": 1, "fail": 2, "review": 3, "error": 4}


def test_a_result_fits_a_plc_string():
    longest = (string.ascii_letters * 2)[:64]
    fields = {"n": 2**63, "code": 3, "outcome": "review", "reason": "r" * 24}
    assert len(Result(frame=longest, serial=longest, **fields).to_json()) <= 250
    accented = Result(frame="płytka", serial="基板", **fields).to_json()
    assert accented.isascii()
    assert json.loads(accented)["serial"] == "基板"


@given(st.text(min_size=1, max_size=64), st.dictionaries(st.text(), st.text()), st.binary())
def test_a_frame_survives_the_wire(name, meta, data):
    header = FrameHeader(id=name, meta=meta)
    raw, carried = split_payload(join_payload(encode_header(header), data))
    assert (decode_header(raw), carried) == (header, data)


@given(
    st.binary()
    | st.dictionaries(st.sampled_from(list(FrameHeader.model_fields)), json_values).map(
        lambda fields: json.dumps(fields).encode()
    )
)
def test_any_header_is_read_or_leaves_a_sound_remainder(raw):
    try:
        header = decode_header(raw)
    except BadHeader as error:
        header = FrameHeader.model_validate({"id": "made-up"} | error.salvaged)
    assert header.id
    json.loads(encode_header(header), parse_constant=pytest.fail)
    assert FrameHeader.model_validate_json(encode_header(header)).id == header.id


@pytest.mark.parametrize(
    "rest",
    [
        '"seq": -1}',
        '"Expect": {}}',
        '"expectation": {}}',
        '"expect": "resistor"}',
        '"meta": {"x": NaN}}',
        '"meta": ' + '{"a":' * 40 + "1" + "}" * 41,
        '"meta": ' + "[" * 5000,
        '"meta": {"x": "' + "x" * 70_000 + '"}}',
    ],
    ids=lambda rest: rest[:20],
)
def test_a_bad_header_keeps_its_id(rest):
    raw, _ = split_payload(f'{{"id": "f-1", {rest}\n'.encode())
    with pytest.raises(BadHeader) as caught:
        decode_header(raw)
    assert caught.value.salvaged["id"] == "f-1"


@pytest.mark.parametrize(
    "raw",
    [
        b'{"meta": {"serial": "other", "x": NaN}, "serial": "S1", "site": "U3"}',
        b'{"id": "f", "meta": {"x": [-1.#QNAN, "]"]}, "serial": "s1\r", "site": "u3",}',
        b'{"id": "f", "site": "U3", "meta": {"who": "Jos\xe9"}, "serial": "S1\0\0"',
        b'{"id": "f", "site": "U3", "serial": "S1' + b" " * 300 + b'"}',
    ],
)
def test_a_bad_header_still_names_its_board(raw):
    with pytest.raises(BadHeader) as caught:
        decode_header(raw)
    header = FrameHeader.model_validate({"id": "made-up"} | caught.value.salvaged)
    assert (canonical(header.serial), canonical(header.site)) == ("S1", "U3")


@pytest.mark.parametrize(
    "spelling", ["sn 1", "SN 1\r\n", "\x02SN 1\x03", "\0 SN 1\0old", "\ufeff\uff33N\xa01"]
)
def test_a_serial_is_one_however_it_is_spelt(spelling):
    assert canonical(spelling) == "SN 1"
    assert canonical(" \0\r") == canonical(None) == ""


def test_a_header_as_other_tools_write_it():
    raw, data = split_payload(
        b'\xef\xbb\xbf {"id": 7, "expect": null, "receiver": "plc", "width": 0}\r\0\0\nxy'
    )
    assert (decode_header(raw), data) == (FrameHeader(id="7"), b"xy")


def test_a_bare_file_is_told_from_a_line_that_was_meant_as_a_header():
    assert split_payload(png()) == (None, png())
    assert split_payload(b"id=7\n" + png()) == (b"id=7", png())


@pytest.mark.parametrize("name", ["", "a/b", "+", "#", "..", "a b", "$SYS", "a\0", "x" * 65])
def test_a_name_cannot_alter_a_topic_or_a_path(name):
    with pytest.raises(ValueError, match="not a usable name"):
        check_name(name)


def test_a_prefix_may_have_any_depth():
    topics = Topics("acme/frames/smt1/")
    assert topics.station_of_frame("acme/frames/smt1/frames/feeder") == "feeder"
    assert topics.station_of_frame("acme/frames/smt1/status/feeder") is None
