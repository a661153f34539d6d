"""Reads the commands that come over MQTT, hands them in, and publishes their replies."""

from typing import Any, get_args

from linelens.base.commands import Giver, Refused, Submit
from linelens.base.errors import LinelensError, suggest
from linelens.base.log import warn_sparingly
from linelens.base.validation import validate
from linelens.bus.lag import CommandLag
from linelens.bus.order import FrameOrder
from linelens.bus.publisher import Publisher
from linelens_contracts import Reply, Topics
from linelens_contracts.commands import AnyCommand
from linelens_contracts.wire import BadHeader, decode_object

_KINDS: dict[str, type[AnyCommand]] = {
    get_args(kind.model_fields["command"].annotation)[0]: kind for kind in get_args(AnyCommand)
}


class MqttCommands:
    def __init__(
        self,
        engine: str,
        topics: Topics,
        publisher: Publisher,
        submit: Submit,
        lag: CommandLag,
        order: FrameOrder,
    ) -> None:
        self._replies = topics.replies(engine)
        self._publisher = publisher
        self._submit = submit
        self._lag = lag
        self._order = order
        publisher.listen(topics.commands(engine), self._receive)

    def _receive(self, payload: bytes) -> None:
        with self._order.carrying_out(payload):
            self._hand_in(payload)

    def _hand_in(self, payload: bytes) -> None:
        fields: dict[str, Any] = {}
        try:
            command = _parse(fields := decode_object(payload, "command"))
        except (BadHeader, LinelensError) as error:
            name = (error.salvaged if isinstance(error, BadHeader) else fields).get("id")
            refusal = Refused("bad-command", "; ".join(str(error).splitlines()))
            self._reply(refusal.reply(str(name)[:256] if isinstance(name, str | int) else ""))
        else:
            # On the bus, a name is only a claim.
            by = f"{getattr(command, 'by', None) or 'a controller'}, over the bus"
            self._submit(command, Giver(by, "bus", self._lag.sent_after), self._reply)

    def _reply(self, reply: Reply) -> None:
        if not reply.ok:
            warn_sparingly("refused a command", reply.reason, id=reply.id, cause=reply.message)
        self._publisher.publish(self._replies, reply.to_json())


def _parse(fields: dict[str, Any]) -> AnyCommand:
    if (name := str(fields.get("command") or "")[:64]) not in _KINDS:
        raise LinelensError(f"unknown command {name!r}; {suggest(name, _KINDS)}")
    return validate(_KINDS[name], fields)
