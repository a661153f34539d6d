"""The tables. Their keys come from the events, so no repeat can add a row."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class _Text(TypeDecorator[str]):
    """PostgreSQL refuses a NUL, with which a PLC pads its serial numbers."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.rstrip("\0").replace("\0", "\ufffd")


def _columns(kind: Any, *names: str, **options: Any) -> list[Column[Any]]:
    return [Column(name, kind, **options) for name in names]


class Tables:
    def __init__(self, prefix: str) -> None:
        self.metadata = metadata = MetaData()
        moment = DateTime(timezone=True)

        def result_id() -> Column[str]:
            target = ForeignKey(f"{prefix}results.id", ondelete="CASCADE")
            return Column("result_id", _Text, target, primary_key=True)

        def summary() -> list[Column[Any]]:
            return [
                *_columns(_Text, "outcome", "reason", "first_outcome"),
                Column("revision", Integer),
                Column("challenge", Boolean),
                *_columns(JSON, "missing", "sites"),
                Column("at", moment),
            ]

        self.results = Table(
            f"{prefix}results",
            metadata,
            Column("id", _Text, primary_key=True),
            *_columns(_Text, "engine", "station", "recipe", "frame"),
            Column("serial", _Text, index=True),
            Column("site", _Text),
            *_columns(BigInteger, "attempt", "n"),
            *_columns(_Text, "outcome", "reason", "engine_outcome", "engine_reason"),
            Column("revision", Integer),
            *_columns(Boolean, "challenge", "simulated"),
            Column("at", moment, index=True),
            Column("verdicts", JSON),
        )
        self.findings = Table(
            f"{prefix}findings",
            metadata,
            result_id(),
            Column("number", Integer, primary_key=True, autoincrement=False),
            *_columns(_Text, "inspection", "label", "ref", "outcome", "text"),
            Column("confidence", Double),
            *_columns(BigInteger, "board", "x", "y", "width", "height"),
            Column("measurements", JSON),
        )
        self.panel_boards = Table(
            f"{prefix}panel_boards",
            metadata,
            result_id(),
            Column("board", Integer, primary_key=True, autoincrement=False),
            Column("serial", _Text, index=True),
            *_columns(_Text, "outcome", "reason", "engine_outcome", "engine_reason"),
        )
        self.decisions = Table(
            f"{prefix}decisions",
            metadata,
            result_id(),
            Column("revision", Integer, primary_key=True, autoincrement=False),
            *_columns(_Text, "station", "frame", "serial", "outcome", "reason", "operator"),
            Column("at", moment),
        )
        self.summaries = Table(
            f"{prefix}summaries",
            metadata,
            Column("id", _Text, primary_key=True),
            *_columns(_Text, "engine", "route"),
            Column("serial", _Text, index=True),
            *summary(),
        )
        self.boards = Table(
            f"{prefix}boards",
            metadata,
            *_columns(_Text, "serial", "route", "engine", primary_key=True),
            *summary(),
        )
