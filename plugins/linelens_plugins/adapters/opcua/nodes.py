"""The address space. Its names follow OPC 40100 where they fit, but its types are plain ones."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from asyncua import Node, Server, ua
from asyncua.common.callback import CallbackType

from linelens.sdk import Handshake, Line, Result, Shown, failed_boards
from linelens_contracts import Disposition
from linelens_contracts.commands import ChangeRecipe
from linelens_plugins.adapters.serving import Decisions

NAMESPACE = "urn:linelens"
Type = ua.VariantType
Fields = Mapping[str, ua.VariantType]
_TEXT = Type.String
_STATION = {"Heartbeat": Type.UInt16, "Ready": Type.Boolean, "Busy": Type.Boolean}
_STATION |= {"ExternalRecipeId": _TEXT}
_FRAME = {"JobId": _TEXT, "PartId": _TEXT, "N": Type.UInt32, "Reason": _TEXT, "Code": Type.UInt16}
_FRAME |= {"BoardCodes": Type.UInt16, "BoardIds": _TEXT}
_RESULT = {"MeasId": _TEXT, "ExternalRecipeId": _TEXT, "IsSimulated": Type.Boolean}
_RESULT |= {"FailedBoards": Type.UInt16, "AllBoardsFailed": Type.Boolean, **_FRAME}
_DECISION = {"Revision": Type.UInt32, "By": _TEXT, **_FRAME}
_ARRAYS = ("FailedBoards", "BoardCodes", "BoardIds")
_LONGEST_TEXT = 256
_LONGEST_CHANGEOVER_S = 60


class Nodes:
    def __init__(
        self, server: Server, line: Line, hold_s: float, on_reply: Callable[[], object]
    ) -> None:
        self.stations: dict[str, StationNodes] = {}
        self._server = server
        self._line = line
        self._hold_s = hold_s
        self._on_reply = on_reply

    async def open(self) -> None:
        self._space = space = await self._server.register_namespace(NAMESPACE)
        self._folder = await self._server.nodes.objects.add_folder(*_names(space, "/Stations"))
        self._event_types = [
            await self._add_event_type(name, fields)
            for name, fields in (
                ("ResultReadyEventType", _RESULT),
                ("DecisionEventType", _DECISION),
            )
        ]
        self._server.subscribe_server_callback(CallbackType.PreRead, self._before_read)

    async def add(self, name: str) -> None:
        handshake = Handshake(self._line, name, self._hold_s, self._on_reply)
        node = await self._folder.add_object(*_names(self._space, name))
        self.stations[name] = station = StationNodes(self._server, self._line, handshake, node)
        await station.open(*self._event_types)

    async def refresh(self) -> None:
        for station in self.stations.values():
            await station.refresh()

    async def _before_read(self, event: Any, _: object) -> None:
        """After a freeze of this process, a read may come before the next refresh."""
        if event.is_external:
            await self.refresh()

    async def _add_event_type(self, name: str, fields: Fields) -> Node:
        base = self._server.get_node(ua.ObjectIds.BaseEventType)
        kind = await base.add_object_type(*_names(self._space, f"/{name}"))
        for field, variant in fields.items():
            names = _names(self._space, f"/{name}/{field}")
            await (await kind.add_property(*names, _blank(field, variant))).set_modelling_rule(True)
        return kind


class _Variables:
    """A group of them, written only where they change, and with no pass beside another's id."""

    def __init__(self, server: Server, fields: Fields) -> None:
        self._server = server
        self._fields = fields
        self._ids: dict[str, ua.NodeId] = {}
        self._values: Mapping[str, Any] = {}

    async def open(self, parent: Node) -> None:
        for field, variant in self._fields.items():
            node = await parent.add_variable(*_child(parent, field), _blank(field, variant))
            self._ids[field] = node.nodeid

    async def show(self, values: Mapping[str, Any]) -> None:
        if values == self._values:
            return
        before, self._values = self._values, values
        if before.get("Code"):
            await self._write("Code", None)
        for field in self._fields:
            if values.get(field) != before.get(field) or field == "Code":
                await self._write(field, values.get(field))

    async def _write(self, field: str, value: Any) -> None:
        kind = self._fields[field]
        variant = _blank(field, kind) if value is None else ua.Variant(value, kind)
        data = ua.DataValue(variant, SourceTimestamp=datetime.now(UTC))  # type: ignore[arg-type]
        await self._server.write_attribute_value(self._ids[field], data)


class StationNodes:
    def __init__(self, server: Server, line: Line, handshake: Handshake, node: Node) -> None:
        self.handshake = handshake
        self._server = server
        self._line = line
        self._node = node
        self._decisions = Decisions(line, handshake.station)
        self._state, self._result, self._decision = (
            _Variables(server, fields) for fields in (_STATION, _RESULT, _DECISION)
        )
        self._refreshing = asyncio.Lock()
        self._meas_id = self._announced = self._last_decided = ""

    async def open(self, result_type: Node, decision_type: Node) -> None:
        node, events = self._node, self._server.get_event_generator
        await self._state.open(node)
        await self._result.open(await node.add_object(*_child(node, "Result")))
        await self._decision.open(await node.add_object(*_child(node, "Decision")))
        self._result_events = await events(result_type, node.nodeid)
        self._decision_events = await events(decision_type, node.nodeid)
        await self._server.nodes.server.add_reference(node.nodeid, ua.ObjectIds.HasNotifier)
        job, error = {"JobId": _TEXT}, {"Error": Type.Int32, "Message": _TEXT}
        await self._add_method("StartSingleJob", self._start, ["MeasId", "PartId", "RecipeId"], job)
        await self._add_method("TakeResult", self._take, ["JobId"], {})
        await self._add_method("PrepareRecipe", self._prepare, ["ExternalId"], error)
        standing = {"Code": Type.UInt16, "Revision": Type.UInt32}
        await self._add_method("GetDecision", self._get_decision, ["JobId"], standing)

    async def refresh(self) -> None:
        async with self._refreshing:
            shown = self.handshake.show()
            await self._result.show(result := _result_fields(shown, self._meas_id))
            state = shown.beat & 0xFFFF, shown.ready, shown.busy, shown.recipe
            await self._state.show(dict(zip(_STATION, state, strict=True)))
            await self._decision.show(_decision_fields(self._decisions.on(self._last_decided)))
            if result and self._announced != shown.frame:
                self._announced = shown.frame
                await _fire(self._result_events, _RESULT, result)

    async def hear(self, decision: Disposition) -> None:
        """One from a backlog may have been undone since."""
        self._decisions.forget()
        if self._line.decision(self.handshake.station, decision.frame) == decision:
            self._last_decided = decision.frame
            await self.refresh()
            await _fire(self._decision_events, _DECISION, _decision_fields(decision))

    async def _start(self, meas_id: str, part_id: str, recipe: str) -> list[Any]:
        self._meas_id, meta = meas_id, {"meas_id": meas_id} if meas_id else {}
        job = self.handshake.trigger(serial=part_id or None, recipe=recipe or None, meta=meta)
        await self.refresh()
        return [job]

    async def _take(self, job: str) -> list[Any]:
        if job == self.handshake.show().frame:
            self.handshake.take()
            await self.refresh()
        return []

    async def _prepare(self, recipe: str) -> list[Any]:
        if not recipe:
            return [-1, "bad-command: name a recipe"]
        names = {"station": self.handshake.station, "recipe": recipe}
        command = ChangeRecipe(id=os.urandom(8).hex(), command="recipe", **names)
        replying = asyncio.wrap_future(self._line.command(command))
        if not (await asyncio.wait([replying], timeout=_LONGEST_CHANGEOVER_S))[0]:
            return [-1, "not-ready: the recipe is still loading"]
        reply = replying.result()
        return [0, reply.message] if reply.ok else [-1, f"{reply.reason}: {reply.message}"]

    async def _get_decision(self, job: str) -> list[Any]:
        self._decisions.forget()
        decision = self._decisions.on(job)
        return [decision.code, decision.revision] if decision else [0, 0]

    async def _add_method(
        self, name: str, act: Callable[..., Awaitable[list[Any]]], takes: list[str], gives: Fields
    ) -> None:
        async def call(_: ua.NodeId, *given: ua.Variant) -> Any:
            texts = [each.Value or "" for each in given]
            if not all(isinstance(each, str) and len(each) <= _LONGEST_TEXT for each in texts):
                return ua.StatusCode(ua.UInt32(ua.StatusCodes.BadInvalidArgument))
            return list(map(ua.Variant, await act(*texts), gives.values()))

        arguments = [_arguments(each) for each in (dict.fromkeys(takes, _TEXT), gives)]
        await self._node.add_method(*_child(self._node, name), call, *arguments)


def _result_fields(shown: Shown, meas_id: str) -> dict[str, Any]:
    if (result := shown.result) is None:
        return {}
    failed = failed_boards(result.outcome, shown.verdicts)
    failed = None if max(failed or [0]) > 0xFFFF else failed
    return {
        "MeasId": meas_id,
        "ExternalRecipeId": next((each.recipe for each in shown.verdicts), ""),
        "IsSimulated": any(each.simulated for each in shown.verdicts),
        "FailedBoards": sorted(failed or ()),
        "AllBoardsFailed": failed is None,
        **_frame_fields(result),
    }


def _decision_fields(decision: Disposition | None) -> dict[str, Any]:
    if decision is None:
        return {}
    return {"Revision": decision.revision, "By": decision.by, **_frame_fields(decision)}


def _frame_fields(result: Result) -> dict[str, Any]:
    values = result.frame, result.serial, result.n & 0xFFFFFFFF, result.reason, result.code
    boards = list(map(int, result.boards)), result.board_serials
    return dict(zip(_FRAME, (*values, *boards), strict=True))


async def _fire(generator: Any, fields: Fields, values: Mapping[str, Any]) -> None:
    """On the station and on the server, since the library passes no event upwards."""
    event, station = generator.event, generator.event.SourceNode
    for field, kind in fields.items():
        setattr(event, field, ua.Variant(values[field], kind))
    await generator.trigger(message=f"{values['JobId']}: {values['Reason']}")
    event.emitting_node = ua.NodeId(ua.Int32(ua.ObjectIds.Server))
    try:
        await generator.isession.subscription_service.trigger_event(event)
    finally:
        event.emitting_node = station


def _blank(field: str, kind: ua.VariantType) -> ua.Variant:
    blanks = {_TEXT: "", Type.Boolean: False}
    return ua.Variant([] if field in _ARRAYS else blanks.get(kind, 0), kind)


def _arguments(fields: Fields) -> list[ua.Argument]:
    return [
        ua.Argument(name, ua.NodeId(ua.Int32(kind.value)), ua.Int32(ua.ValueRank.Scalar))
        for name, kind in fields.items()
    ]


def _names(space: int, path: str) -> tuple[ua.NodeId, ua.QualifiedName]:
    """A node's id is its path, which no station's name can imitate, since none has a slash."""
    name = path.rpartition("/")[2]
    return ua.NodeId(ua.String(path), ua.Int16(space)), ua.QualifiedName(name, space)


def _child(parent: Node, name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
    return _names(parent.nodeid.NamespaceIndex, f"{parent.nodeid.Identifier!s}/{name}")
