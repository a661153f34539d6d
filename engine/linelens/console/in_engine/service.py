"""The engine's side of the console: its port, its process, and the answers to its requests."""

import os
import socket
import ssl
import threading
import time
import webbrowser
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from linelens.base.commands import Giver, Refused, Submit
from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.processes.supervisor import PATIENCE_S, Supervisor
from linelens.config import Config
from linelens.config.clients import CONFIG_NAME
from linelens.config.service import Service
from linelens.console import protocol
from linelens.console.in_engine.tallies import Tally
from linelens.inspection.plans import Plan
from linelens.journal.counters import DELIVERED
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens.stations.delivery import Accept, Delivery, ReplyTo
from linelens.stations.frames import Decided
from linelens.stations.stations import Stations
from linelens_contracts import Reply, Status

Answer = Callable[[object], None]
_BACKLOG = 2048
_LAST_RESPONSES_S = 0.25


class Console(Service):
    def __init__(
        self,
        config: Config,
        home: Path,
        loop: Loop,
        journal: Journal,
        writes: PendingWrites,
        stations: Stations,
        accept: Accept,
        submit: Submit,
        status: Callable[[], Status],
        taking: Callable[[], bool],
        alarms: Callable[[str], Sequence[str]],
        baseline: Callable[[str], tuple[int, int] | None],
    ) -> None:
        self._alarms, self._baseline = alarms, baseline
        self._journal = journal
        self._writes = writes
        self._stations = stations
        self._accept = accept
        self._submit = submit
        self._status = status
        self._taking = taking
        self._replacements = journal.replacements
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._second_at = 0.0
        self._revision = 0
        self._server: _Server | None = None
        if not config.console.enabled:
            return
        start = _start_message(config, home)
        if listener := _listen(config):
            self._server = _Server(loop, start, listener, self._handle)

    @property
    def starting(self) -> bool:
        return self._server is not None and not (self._server.was_up or self._server.problem)

    @property
    def problems(self) -> Sequence[str]:
        problem = self._server and self._server.problem
        return [f"the console is down: {problem}"] if problem else []

    def configure(self, config: Config) -> None:
        self._revision = config.revision[0]
        for gone in self._tallies.keys() - config.stations:
            del self._tallies[gone]

    def follow(self, frames: Sequence[Decided]) -> None:
        if self._server:
            self._server.flush()
            now = time.monotonic()
            for frame in frames:
                self._tallies[frame.plan.station].add(frame, now)

    def tick(self, now: float) -> None:
        if self._server:
            if self._replacements != self._journal.replacements:
                self._replacements = self._journal.replacements
                self._server.close()  # Another starts, on the new journal.
            self._server.tick(now)
            self._server.flush()
            if now >= self._second_at:
                self._second_at = now + 1
                for name in self._stations.by_name:
                    self._tallies[name].mark_second(now)

    def close(self) -> None:
        if self._server:
            # The results of the last frames may not have left its process yet.
            time.sleep(max(0, self._server.answered_at + _LAST_RESPONSES_S - time.monotonic()))
            self._server.close()
            self._server.listener.close()

    def _handle(self, request: protocol.Request, answer: Answer) -> None:
        match request:
            case protocol.Inspect():
                self._inspect(request, answer)
            case protocol.Look(seen):
                answer(self._look(seen))
            case protocol.Order(command, by, role):
                giver = Giver(by, "console", role=role)
                self._submit(command, giver, lambda it: answer(_message_of(it)))

    def _inspect(self, frame: protocol.Inspect, answer: Answer) -> None:
        if not self._taking():
            raise Refused("not-ready", "the engine is starting or stopping")
        station = self._stations.find(name := frame.station[:100])
        before = station.chosen
        self._accept(Delivery(name, frame.header, frame.data, ReplyTo(answer, answer)))
        if station.chosen != before:
            by = f"{frame.user or 'a program'}, with a frame"
            self._writes.record_change(by, "recipe", f"{name} is on {station.chosen}")

    def _look(self, seen: Mapping[str, int]) -> protocol.Snapshot:
        figures, scopes, previews = {}, {}, {}
        for name, station in self._stations.by_name.items():
            tally = self._tallies[name]
            own = tally.figures()
            troubles = [*self._alarms(name), *own.troubles]
            figures[name] = own._replace(troubles=troubles, baseline=self._baseline(name))
            scopes[name] = [scope for plan in station.plans.values() for scope in _scopes(plan)]
            if tally.total and tally.total != seen.get(name, tally.total):
                previews[name] = tally.preview()
        backlog = self._journal.newest - (self._writes.counter(DELIVERED) or 0)
        return protocol.Snapshot(self._status(), figures, scopes, previews, backlog, self._revision)


class _Server(Supervisor):
    module = "linelens.console.serve"
    what = "the console"

    def __init__(
        self,
        loop: Loop,
        start: protocol.Start,
        listener: socket.socket,
        handle: Callable[[protocol.Request, Answer], None],
    ) -> None:
        super().__init__("console", loop, [listener.fileno()])
        self.listener = listener
        self.was_up = False
        self.answered_at = 0.0
        self._start = start
        self._handle = handle
        self._answers: list[tuple[int, object]] = []

    def flush(self) -> None:
        if self._answers:
            self._tell(self._answers)
            self._answers.clear()
            self.answered_at = time.monotonic()

    def _begin(self) -> None:
        self._answers = []  # What the last process asked is answered into the old list.
        self._tell(self._start)

    def _hear(self, event: Any) -> None:
        self.was_up = True
        self._recover()
        self._expect_word(PATIENCE_S)
        for number, request in event:
            answer = partial(_note, self._answers, number)
            try:
                self._handle(request, answer)
            except Refused as refusal:
                answer(protocol.Refusal(refusal.reason, str(refusal)))
        self.flush()


def _scopes(plan: Plan) -> Iterator[protocol.Scope]:
    for step in plan.steps:
        box = step.region.box if step.region else None
        yield protocol.Scope(
            plan.recipe, step.name, step.views, box, step.input == "grid", step.inspector
        )


def _note(answers: list[tuple[int, object]], number: int, answer: object) -> None:
    answers.append((number, answer))


def _message_of(reply: Reply) -> str | protocol.Refusal:
    return reply.message if reply.ok else protocol.Refusal(reply.reason, reply.message)


def _start_message(engine: Config, home: Path) -> protocol.Start:
    """Checks now what the console's process could only die of."""
    config, folder, passwords = engine.console, engine.folder, {}
    for user, secret in config.users.items():
        try:
            passwords[user] = secret.reveal(folder)
        except LinelensError as error:
            raise error.under(f"console.users.{user}: ") from None
    certificate, key = (folder / it if it else None for it in (config.certificate, config.key))
    if certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        except OSError as error:
            problem = f"cannot use {certificate} with the key in {key or certificate}"
            raise LinelensError(f"console.certificate: {problem}: {error.strerror}") from None
    host, port = config.address
    hosts = [host, *config.hosts]
    if config.must_be_locked and not certificate:
        from linelens.console.access.certificate import own_certificate

        certificate = own_certificate(home, hosts)
    return protocol.Start(
        home,
        port,
        passwords,
        hosts,
        config.on_loopback,
        certificate,
        key,
        config.shifts,
        config.must_be_locked,
        engine.path or folder / CONFIG_NAME,
    )


def _listen(config: Config) -> socket.socket | None:
    """The engine holds the port, so requests wait while the console's process is replaced."""
    address = config.console.address
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    try:
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        problem = f"cannot listen on {config.console.listen}: {error.strerror}"
        if "listen" in config.console.model_fields_set:
            raise LinelensError(f"console.listen: {problem}") from None
        log.warning("there is no console; set [console] listen", cause=problem)
        return None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    url = f"{config.console.url.rpartition(':')[0]}:{listener.getsockname()[1]}"
    log.info("serving the console", address=url)
    if not config.stations:
        log.info("there is no station yet; set one up in the console", address=url)
        if os.isatty(2) and os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    return listener
