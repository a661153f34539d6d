"""Rules out, without asking the journal, that a message has come before."""

from array import array
from collections.abc import Iterable

_SLOTS, _LATEST = 2**20, 2**32 - 1


class SeenMessages:
    """Many fingerprints share a slot, which holds when the last of them was journalled.

    So it takes the same memory at any rate, and errs only towards asking the journal.
    """

    def __init__(self, known_from: float) -> None:
        """It knows nothing of what was journalled up to `known_from`, by the steady clock."""
        self._known_from = known_from
        self._seconds = array("I", [0]) * _SLOTS

    def note(self, fingerprints: Iterable[bytes], at: float) -> None:
        seconds, rounded_up = self._seconds, min(int(at - self._known_from) + 1, _LATEST)
        for fingerprint in fingerprints:
            seconds[hash(fingerprint) % _SLOTS] = rounded_up

    def may_have(self, fingerprint: bytes, since: float) -> bool:
        return self._seconds[hash(fingerprint) % _SLOTS] >= min(since - self._known_from, _LATEST)
