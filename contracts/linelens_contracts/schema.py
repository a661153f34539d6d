"""JSON Schema of every message. `python -m linelens_contracts.schema` rewrites the files."""

import json
from pathlib import Path

from pydantic import BaseModel

from linelens_contracts import FrameHeader, Ready, Result, Status, Verdict

SCHEMA_FOLDER = Path(__file__).parent / "schemas"
MESSAGES: dict[str, type[BaseModel]] = {
    "frame": FrameHeader,
    "verdict": Verdict,
    "result": Result,
    "ready": Ready,
    "status": Status,
}


def schema_text(message: type[BaseModel]) -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | message.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA_FOLDER.mkdir(exist_ok=True)
    for name, model in MESSAGES.items():
        (SCHEMA_FOLDER / f"{name}.schema.json").write_text(schema_text(model))
