"""A number for each reason, since a PLC does not compare text. A number is never changed."""

OTHER = 999


def _numbered(first: int, reasons: str) -> dict[str, int]:
    """Add new ones only at the end of a group."""
    return {reason: number for number, reason in enumerate(reasons.split(), first)}


REASONS = (
    {"ok": 0}
    | _numbered(
        100,
        "late not-ready not-allowed interrupted bad-serial bad-command observing stale-trigger "
        "unknown-recipe recipe-refused no-picture frozen-camera missing-view undecodable too-large "
        "timeout overrun crashed journal-unavailable challenge-missed not-located no-expectation "
        "bad-expect bad-model-output bad-region bad-grid no-code unreadable-code code-pattern "
        "serial-mismatch several-codes duplicate-serial recipe-mismatch all-skipped board-count",
    )
    | _numbered(
        200,
        "unsure unfamiliar bad-picture no-text ambiguous wrong-size views-disagree unexplained "
        "no-scale unchecked cut-off crossed-out bad-mark",
    )
    | _numbered(
        300,
        "missing wrong-part reversed shifted rotated tombstone bridge extra differs no-part "
        "wrong-text wrong-pattern wrong-value defect dead-unit dim-unit bright-unit tilted-unit "
        "not-collimated not-uniform low-irradiance",
    )
)
