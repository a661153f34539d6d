"""JSON Schema of every message, and AsyncAPI. `python -m linelens_contracts.schema` writes them."""

import json
from pathlib import Path

from pydantic import BaseModel

from linelens_contracts import (
    Alarm,
    BoardSummary,
    Command,
    Disposition,
    FrameHeader,
    Ready,
    Reply,
    Result,
    Status,
    Verdict,
)
from linelens_contracts.asyncapi import asyncapi_document

SCHEMA_FOLDER = Path(__file__).parent / "schemas"
MESSAGES: dict[str, type[BaseModel]] = {
    "frame": FrameHeader,
    "verdict": Verdict,
    "result": Result,
    "disposition": Disposition,
    "ready": Ready,
    "status": Status,
    "command": Command,
    "reply": Reply,
    "board": BoardSummary,
    "alarm": Alarm,
}
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def generated_files() -> dict[str, str]:
    """The text of each file in the schema folder, by name."""
    documents = {
        f"{name}.schema.json": _DIALECT | message.model_json_schema()
        for name, message in MESSAGES.items()
    }
    documents["asyncapi.json"] = asyncapi_document()
    return {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


if __name__ == "__main__":
    SCHEMA_FOLDER.mkdir(exist_ok=True)
    for file_name, text in generated_files().items():
        (SCHEMA_FOLDER / file_name).write_text(text)
