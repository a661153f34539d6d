"""Reads commands, sees that each id acts once, and replies when the journal has the outcome."""

import sqlite3
import time
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from linelens.app.actions import Actions, Refused, Work
from linelens.base.errors import LinelensError, suggest
from linelens.base.log import log, warn_sparingly
from linelens.base.validation import validate
from linelens.inspection.verdicts import MAX_SUMMARY_LENGTH
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens.stations.decisions import JOURNAL_UNAVAILABLE
from linelens.stations.recorder import UNAVAILABLE, Recorder
from linelens_contracts import Reply, Result, Verdict
from linelens_contracts.commands import AnyCommand, ChangeRecipe, FetchResult, Trigger
from linelens_contracts.wire import BadHeader, decode_object

_KINDS: dict[str, type[AnyCommand]] = {
    get_args(kind.model_fields["command"].annotation)[0]: kind for kind in get_args(AnyCommand)
}

Answer = Callable[[bytes], object]


@dataclass
class _Running:
    command: AnyCommand
    work: Work
    by: str
    answer: Answer


class Commands:
    def __init__(
        self,
        actions: Actions,
        journal: Journal,
        writes: PendingWrites,
        recorder: Recorder,
        publish: Answer,
    ) -> None:
        self.taking = False
        self.allowed: Container[str] = ()
        """Of the commands that change a model or a recipe."""
        self._actions = actions
        self._journal = journal
        self._writes = writes
        self._recorder = recorder
        self._publish = publish
        self._unanswered: dict[str, bytes] = {}
        self._running: dict[str, _Running] = {}

    def receive(self, payload: bytes) -> None:
        fields: dict[str, Any] = {}
        try:
            try:
                fields = decode_object(payload, "command")
            except BadHeader as error:
                fields = error.salvaged
                raise Refused("bad-command", str(error)) from None
            command = self._if_allowed(_parse(fields))
            # On the bus, a name is only a claim.
            by = f"{getattr(command, 'by', None) or 'a controller'}, over the bus"
            self._handle(command, by, self._publish)
        except Refused as refusal:
            name = fields.get("id")
            name = str(name)[:256] if isinstance(name, str | int) else ""
            warn_sparingly("refused a command", refusal.reason, id=name, cause=str(refusal))
            self._publish(_refusal(name, refusal))

    def order(self, command: AnyCommand, by: str, answer: Answer) -> None:
        """A person's command, which `allowed` does not limit. Only `answer` gets the reply."""
        try:
            self._handle(command, by, answer)
        except Refused as refusal:
            answer(_refusal(command.id, refusal))

    def record_change(self, by: str, command: str, message: str) -> None:
        self._writes.append("changes", time.time(), by, command, message)
        self._writes.urgent = True

    def check_open(self) -> None:
        """Raise unless what is done now can be recorded."""
        if not self.taking:
            raise Refused("not-ready", "the engine is starting or stopping")
        if self._recorder.problem:
            raise Refused(JOURNAL_UNAVAILABLE, UNAVAILABLE.summary)

    def tick(self) -> None:
        for name in list(self._running):
            self._advance(name)

    def _if_allowed(self, command: AnyCommand) -> AnyCommand:
        if not isinstance(command, Trigger | FetchResult) and command.command not in self.allowed:
            how = f'add "{command.command}" to `allow` under [commands] in the configuration'
            raise Refused("not-allowed", f"this command is off; {how}")
        return command

    def _handle(self, command: AnyCommand, by: str, answer: Answer) -> None:
        """What it refuses is not remembered, so the same id may be tried again."""
        body = command.model_dump_json(exclude_defaults=True).encode()
        try:
            if isinstance(command, FetchResult):
                answer(self._fetch(command))
                return
            if self._answer_repeat(command.id, body):
                return
        except sqlite3.Error as error:
            raise Refused(JOURNAL_UNAVAILABLE, f"the journal cannot be read: {error}") from None
        self.check_open()
        if not isinstance(command, Trigger):
            log.info("a command", **command.model_dump() | {"by": by})
        self._unanswered[command.id] = body
        self._record(command.id, None)
        self._running[command.id] = _Running(
            command, self._actions.perform(command, by), by, answer
        )
        self._advance(command.id)

    def _answer_repeat(self, name: str, body: bytes) -> bool:
        since = self._journal.clock.steady() - self._recorder.repeat_window_s
        if name in self._unanswered:
            earlier, reply = self._unanswered[name], None
        elif found := self._journal.command(name, since):
            interrupted = Refused("interrupted", "the engine ended meanwhile; see its status")
            earlier, reply = found[0], found[1] or _refusal(name, interrupted)
        else:
            return False
        if earlier != body:
            raise Refused("id-reused", "another command had this id; give each its own")
        if reply:
            self._publish(reply)
        return True

    def _advance(self, name: str) -> None:
        running = self._running[name]
        try:
            next(running.work)
            return
        except StopIteration as done:
            reply = Reply(id=name, ok=True, reason="ok", message=done.value).to_json()
            if isinstance(running.command, ChangeRecipe):
                self.record_change(running.by, running.command.command, done.value)
        except Refused as refusal:
            reply = _refusal(name, refusal)
        del self._running[name]
        self._record(name, reply)
        self._writes.once_written(partial(self._answer, name, reply, running.answer))

    def _record(self, name: str, reply: bytes | None) -> None:
        at = self._journal.clock.steady()
        self._writes.put("commands", (name,), at, self._unanswered[name], reply)
        self._writes.urgent = True

    def _answer(self, name: str, reply: bytes, answer: Answer) -> None:
        del self._unanswered[name]
        answer(reply)

    def _fetch(self, command: FetchResult) -> bytes:
        entry = self._journal.newest_of_frame(
            command.station, command.frame, command.serial or None
        )
        if entry is None:
            raise Refused("not-found", f"{command.station} has no result for {command.frame!r}")
        if entry.observed:
            raise Refused("observing", f"{command.station} only observed {command.frame!r}")
        return Reply(
            id=command.id,
            ok=True,
            reason="ok",
            message="",
            result=Result.model_validate_json(entry.result),
            verdicts=[Verdict.model_validate_json(body) for _, body in entry.verdicts],
        ).to_json()


def _parse(fields: dict[str, Any]) -> AnyCommand:
    if (name := str(fields.get("command") or "")[:64]) not in _KINDS:
        raise Refused("bad-command", f"unknown command {name!r}; {suggest(name, _KINDS)}")
    try:
        return validate(_KINDS[name], fields)
    except LinelensError as error:
        raise Refused("bad-command", "; ".join(str(error).splitlines())) from None


def _refusal(name: str, refusal: Refused) -> bytes:
    message = str(refusal)[:MAX_SUMMARY_LENGTH]
    return Reply(id=name, ok=False, reason=refusal.reason, message=message).to_json()
