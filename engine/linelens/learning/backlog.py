"""A queue of frames that is bounded by their number and by their bytes."""

from collections import deque
from collections.abc import Mapping
from typing import Generic, TypeVar

from linelens.inspection.jobs import Payload

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    """One thread may offer while another takes: each count has one writer."""

    def __init__(self, most: int, most_bytes: int) -> None:
        self._most, self._most_bytes = most, most_bytes
        self._items: deque[tuple[Item, int]] = deque()
        self._bytes_in = self._bytes_out = 0

    def __len__(self) -> int:
        return len(self._items)

    def offer(self, item: Item, views: Mapping[str, Payload], matters: bool) -> bool:
        """Half of the room is only for frames that matter."""
        room = 1 if matters else 0.5
        held = self._bytes_in - self._bytes_out
        if len(self._items) >= room * self._most or held >= room * self._most_bytes:
            return False
        self._bytes_in += (size := sum(len(payload.data) for payload in views.values()))
        self._items.append((item, size))
        return True

    def peek(self) -> Item:
        return self._items[0][0]

    def take(self) -> Item:
        item, size = self._items.popleft()
        self._bytes_out += size
        return item
