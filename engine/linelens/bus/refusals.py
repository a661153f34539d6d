"""The topics on which the broker has lately refused a message."""

import time
from typing import NamedTuple

from linelens.base.log import warn_sparingly

# A refusal that nothing can confirm or disprove must not stop a station for good.
_BELIEVED_S = 30


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool


class Refusal(NamedTuple):
    cause: str
    until: float
    blocks: bool
    """Whether the next message on the topic is likely to be refused too."""
    retry: Message | None
    """None if this message could never get through."""


class Refusals:
    def __init__(self) -> None:
        self.by_topic: dict[str, Refusal] = {}

    def note(self, topic: str, cause: str, blocks: bool, retry: Message | None = None) -> None:
        warn_sparingly("the broker refuses a message", topic, topic=topic, cause=cause)
        self.by_topic[topic] = Refusal(cause, time.monotonic() + _BELIEVED_S, blocks, retry)

    def note_accepted(self, topic: str) -> bool:
        """Whether messages that were refused before could get through now."""
        if (refusal := self.by_topic.get(topic)) is None:
            return False
        if refusal.retry:
            del self.by_topic[topic]
        else:  # One is lost for good, so people must still hear of it.
            self.by_topic[topic] = refusal._replace(blocks=False)
        return refusal.retry is not None

    def expire(self, now: float) -> bool:
        """Whether messages that were refused should be tried again."""
        old = [topic for topic, each in self.by_topic.items() if each.until < now]
        return any([self.by_topic.pop(topic).retry for topic in old])  # noqa: C419
