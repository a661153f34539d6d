"""Which stations the broker cuts off, and why.

MQTT 5 says when a message is refused. Nothing says that a subscription is granted and then not
served, so the engine sends itself an echo there, wherever it may.
"""

import math
import time

from linelens.bus.checks.probe import Answers, Probe
from linelens.bus.mqtt import ECHO
from linelens.bus.mqtt_frames import MqttFrames
from linelens.bus.publisher import Publisher
from linelens.config import Config
from linelens.config.service import Service
from linelens.inspection.verdicts import make_result
from linelens_contracts import Outcome, Topics

_RETRY_S, _ECHO_S, _ECHO_AGAIN_S = 1, 2, 60
_MOST_PROBLEMS = 10
# Should a broker deliver what is only offered, it matches no frame, and passes nothing.
_NO_RESULT = make_result("", None, 0, Outcome.ERROR, "probe").to_json()


class BrokerChecks(Service):
    def __init__(
        self, engine: str, topics: Topics, publisher: Publisher, frames: MqttFrames, probe: Probe
    ) -> None:
        self._topics = topics
        self._commands = topics.commands(engine)
        self._publisher = publisher
        self._frames = frames
        self._probe = probe
        self._incoming = {self._commands}
        self._echoing: set[str] = set()
        """The incoming topics on which the engine may also publish."""
        self._awaited: dict[str, float] = {}
        self._deaf: set[str] = set()
        self._retry_at = self._echo_at = 0.0
        publisher.on_heard = frames.on_heard = self._hear

    @property
    def problems(self) -> list[str]:
        publisher = self._publisher
        refused = sorted({*publisher.refused_filters, *self._frames.refused_filters})
        return [
            *(
                f"the broker refuses the engine's messages on {topic}: {each.cause}"
                for topic, each in sorted(publisher.refusals.by_topic.items())
            ),
            *(f"the broker refuses the subscription to {topic}" for topic in refused),
            *(
                f"the broker gives the engine nothing from {topic}; let it read that in the ACL"
                for topic in sorted(self._deaf)
            ),
        ][:_MOST_PROBLEMS]

    def blocks(self, station: str) -> bool:
        """Whether the station's frames, triggers, results or verdicts would be dropped."""
        topics, publisher = self._topics, self._publisher
        if not (self._deaf or publisher.refused_filters or publisher.refusals.by_topic):
            return False
        if {*self._deaf, *publisher.refused_filters} & {topics.frames(station), self._commands}:
            return True
        return any(
            topic == topics.results(station) or topic.startswith(topics.verdicts(station, ""))
            for topic, each in publisher.refusals.by_topic.items()
            if each.blocks
        )

    def configure(self, config: Config) -> None:
        incoming = {self._commands, *map(self._topics.frames, config.stations)}
        if incoming != self._incoming:
            self._incoming = incoming
            self._deaf &= incoming
            self._start_over()

    def tick(self, now: float) -> None:
        can_hear = self._frames.subscribed and not self._frames.behind
        if not (self._publisher.listening and can_hear):
            self._start_over()
        if not (self._publisher.listening and self._publisher.gives_reasons):
            return
        if overdue := {topic for topic, due in self._awaited.items() if due < now}:
            self._deaf |= overdue
            self._awaited = {k: due for k, due in self._awaited.items() if k not in overdue}
            self._echo_at = now
        if now >= self._retry_at and self._publisher.refusals.by_topic and not self._probe.busy:
            self._retry_at = now + _RETRY_S
            self._retry()
        if now >= self._echo_at and can_hear and not self._probe.busy:
            self._echo_at = now + _ECHO_AGAIN_S
            self._send_echoes()

    def _start_over(self) -> None:
        self._echoing, self._awaited, self._echo_at = set(self._incoming), {}, 0

    def _retry(self) -> None:
        """A result is never tried again as it is: it may be a pass, and its time is over."""
        offers = {}
        for topic, refusal in list(self._publisher.refusals.by_topic.items()):
            if refusal.retry and topic.startswith(self._topics.results("")):
                offers[topic] = _NO_RESULT
            elif refusal.retry:
                self._publisher.publish(topic, refusal.retry.payload, retain=refusal.retry.retain)
        if offers:
            self._probe.offer(offers, self._publisher.note_answers)

    def _send_echoes(self) -> None:
        if self._echoing:
            self._awaited = dict.fromkeys(self._echoing, math.inf)
            self._probe.publish(dict.fromkeys(sorted(self._echoing), ECHO), self._await_echoes)

    def _await_echoes(self, answers: Answers) -> None:
        sent = {topic for topic, accepted in answers.items() if accepted}
        self._echoing -= answers.keys() - sent
        self._deaf &= sent
        self._awaited = dict.fromkeys(sent & self._awaited.keys(), time.monotonic() + _ECHO_S)

    def _hear(self, topic: str) -> None:
        self._awaited.pop(topic, None)
        self._deaf.discard(topic)
