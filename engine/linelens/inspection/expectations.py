"""What an inspection expects of a frame: the station's expectation, under the frame's own."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

from linelens.base.errors import BadExpectation, LinelensError, suggest
from linelens.base.named_files import with_files
from linelens.base.validation import Model, takes_any_key, validate
from linelens.inspection.steps import Step
from linelens.plugin.inspector import Inspector


class NoExpectation(BadExpectation):
    pass


class _Counted(BaseModel):
    boards: int = Field(ge=1, le=1000)


def split_keyed(
    expect: Mapping[str, Any], inspections: Container[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The plain keys of a frame's `expect`, and the parts that are keyed by inspection."""
    keyed = {k: v for k, v in expect.items() if k in inspections and isinstance(v, Mapping)}
    return {k: v for k, v in expect.items() if k not in keyed}, keyed


def share_out(
    expect: Mapping[str, Any], kinds: Mapping[str, type[BaseModel]], steps: Sequence[Step]
) -> dict[str, dict[str, Any]]:
    """A frame's `expect`, by inspection. A plain key goes to each inspection that knows it."""
    shares: dict[str, dict[str, Any]] = {name: {} for name in kinds}
    plain, keyed = split_keyed(expect, kinds)
    for key, value in plain.items():
        takers = [name for name, kind in kinds.items() if key in kind.model_fields]
        if key == "boards":
            takers += [step.name for step in steps if step.layouts and step.name not in takers]
        takers = takers or [name for name, kind in kinds.items() if takes_any_key(kind)]
        if not takers:
            known = [field for kind in kinds.values() for field in kind.model_fields]
            known += kinds if isinstance(value, Mapping) else ()
            raise BadExpectation(f"expect.{key}: unknown key; {suggest(key, known)}")
        for name in takers:
            shares[name][key] = value
        if value is not None and len(takers) > 1:
            overridden = set(takers) - {name for name, own in keyed.items() if key in own}
            _check_agreement(key, [step for step in steps if step.name in overridden])
    for name, own in keyed.items():
        shares[name] |= own
    return {name: without_nulls(share) for name, share in shares.items()}


def _check_agreement(key: str, steps: Sequence[Step]) -> None:
    """One value cannot be meant for inspections that the recipe tells apart by this very key."""
    steps = [step for step in steps if key in step.expect]
    if other := next((it for it in steps if it.expect[key] != steps[0].expect[key]), None):
        raise BadExpectation(
            f"expect.{key}: {steps[0].name} and {other.name} expect different things; "
            f"say which is meant, as in expect.{other.name}.{key}"
        )


def boards_in(expect: Mapping[str, Any]) -> int | None:
    """Regions repeat for each board, so this key counts even where no inspector knows it."""
    if (count := expect.get("boards")) is None:
        return None
    return _validated(_Counted, {"boards": count}).boards


def without_boards(expect: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in expect.items() if key != "boards"}


def without_nulls(expect: Mapping[str, Any]) -> dict[str, Any]:
    """Senders write an unset field as null, which must not erase what the station expects."""
    return {key: value for key, value in expect.items() if value is not None}


def parse_expectation(
    step: Step, inspector: Inspector[Any, Any], values: Mapping[str, Any]
) -> BaseModel:
    if "boards" in values and step.layouts and "boards" not in inspector.Expect.model_fields:
        values = without_boards(values)
    if not values and inspector.needs_expectation and not step.identify:
        raise NoExpectation("nothing is expected: send `expect`, or set `identify = true`")
    values = with_files(inspector.file_keys, values, step.files)
    expect = _validated(inspector.Expect, values)
    inspector.check_expect(expect)
    return expect


def _validated(kind: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return validate(kind, values, "expect")
    except LinelensError as error:
        raise BadExpectation(str(error)) from None
