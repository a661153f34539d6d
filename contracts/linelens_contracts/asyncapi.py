"""The engine's MQTT interface as an AsyncAPI 3 document."""

from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from linelens_contracts.boards import Alarm, BoardSummary
from linelens_contracts.commands import Command, Reply
from linelens_contracts.disposition import Disposition
from linelens_contracts.frame import FrameHeader
from linelens_contracts.status import Ready, Status
from linelens_contracts.topics import DEFAULT_PREFIX, Topics
from linelens_contracts.verdict import Result, Verdict


class Channel(NamedTuple):
    """Named after the method of `Topics` that gives its address."""

    parameters: tuple[str, ...]
    message: type[BaseModel]
    summary: str
    action: str = "send"
    qos: int = 1
    retain: bool = False


_STATION, _INSPECTION, _ENGINE = ("station",), ("station", "inspection"), ("engine",)
CHANNELS = {
    "frames": Channel(_STATION, FrameHeader, "A frame to inspect", "receive"),
    "commands": Channel(_ENGINE, Command, "A command", "receive"),
    "replies": Channel(_ENGINE, Reply, "The answer to a command"),
    "results": Channel(_STATION, Result, "One flat result per frame"),
    "late": Channel(_STATION, Result, "A result that an outage held back"),
    "dispositions": Channel(_STATION, Disposition, "A result after an operator's decision"),
    "verdicts": Channel(_INSPECTION, Verdict, "One verdict per frame and inspection"),
    "observed": Channel(_INSPECTION, Verdict, "A verdict of a station that only observes"),
    "boards": Channel((), BoardSummary, "One summary per board"),
    "alarms": Channel(_STATION, Alarm, "A known-bad board did not fail"),
    "ready": Channel(_STATION, Ready, "A beat, once a second", qos=0),
    "status": Channel(_ENGINE, Status, "The engine's status, and its will", retain=True),
}
_PARAMETERS = {
    "prefix": {"description": "`mqtt.prefix` in the configuration.", "default": DEFAULT_PREFIX},
    "engine": {"description": "`engine` in the configuration; by default the host name."},
    "station": {"description": "A station's name."},
    "inspection": {"description": "The name of one of the station's inspections."},
}


def asyncapi_document() -> dict[str, Any]:
    models = dict.fromkeys(channel.message for channel in CHANNELS.values())
    _, schemas = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    # AsyncAPI gives this keyword another form. Each command's `const` says the same.
    del schemas["$defs"][Command.__name__]["discriminator"]
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "linelens",
            "version": "1",
            "description": "Frames and commands in; verdicts, results and board summaries out.",
        },
        "defaultContentType": "application/json",
        "servers": {
            "broker": {"host": "127.0.0.1:1883", "protocol": "mqtt", "protocolVersion": "3.1.1"}
        },
        "channels": {name: _channel(name, channel) for name, channel in CHANNELS.items()},
        "operations": {name: _operation(name, channel) for name, channel in CHANNELS.items()},
        "components": {
            "messages": {model.__name__: _message(model) for model in models},
            "parameters": _PARAMETERS,
            "schemas": schemas["$defs"],
        },
    }


def _channel(name: str, channel: Channel) -> dict[str, Any]:
    address = getattr(Topics("{prefix}"), name)(*(f"{{{each}}}" for each in channel.parameters))
    message = channel.message.__name__
    return {
        "address": address,
        "parameters": {
            each: _ref(f"components/parameters/{each}") for each in ("prefix", *channel.parameters)
        },
        "messages": {message: _ref(f"components/messages/{message}")},
    }


def _operation(name: str, channel: Channel) -> dict[str, Any]:
    operation = {
        "action": channel.action,
        "summary": channel.summary,
        "channel": _ref(f"channels/{name}"),
        "bindings": {"mqtt": {"qos": channel.qos, "retain": channel.retain}},
    }
    if channel.message is Command:
        operation["reply"] = {"channel": _ref("channels/replies")}
    return operation


def _message(model: type[BaseModel]) -> dict[str, Any]:
    if model is FrameHeader:
        return {
            "contentType": "application/octet-stream",
            "description": "The schema FrameHeader as one line of JSON, a newline, and the "
            "picture's bytes. Or a bare image file.",
            "payload": {"type": "string", "format": "binary"},
        }
    message: dict[str, Any] = {"payload": _ref(f"components/schemas/{model.__name__}")}
    if model in (Command, Reply):
        message["correlationId"] = {"location": "$message.payload#/id"}
    return message


def _ref(path: str) -> dict[str, str]:
    return {"$ref": f"#/{path}"}
