"""PLC handshakes under kills and freezes, their latency, and an MES that is away."""

import json
import os
import random
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from unittest.mock import patch

import httpx
import numpy as np

from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.report import Row, listed, scratch
from linelens.bus.mqtt import new_client
from linelens.client import Broker, Client
from linelens.sdk import encode_picture
from linelens.testing import EngineProcess, free_port
from linelens_sim.listener import eventually
from linelens_sim.plc import Answer, Plc, connect_plc, show_to_camera
from linelens_sim.servers import Postgres, RabbitMq, WebServer

HANDSHAKES, TRIGGERS, OUTAGE_S = 10_000, 500, 600
DEADLINE_S = 0.5
_SHAKES_PER_FAULT = 400
_SERIALS = ("SN{}", "O'N\"{}", "../../{}", "A/B\\{}", "={}+1")
_URLS = {"modbus": "modbus://127.0.0.1:{}", "opcua": "opc.tcp://127.0.0.1:{}"}


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {"plc-latency": plc_latency}


def long_sections() -> dict[str, Callable[[], Iterable[Row]]]:
    handshakes = {f"{kind}-faults": partial(plc_faults, kind) for kind in _URLS}
    return handshakes | {"mes-outage": mes_outage}


def _picture(number: int, good: bool) -> bytes:
    """The inspector `token` reads both back."""
    picture = np.full((48, 64), 200 if good else 20, np.uint8)
    picture[0, :4] = list(number.to_bytes(4, "little"))
    return encode_picture(picture, ".png")


@contextmanager
def _plc_line(kind: str) -> Iterator[tuple[Bench, Plc]]:
    port = free_port()
    config = f"""
        [stations.a]
        deadline_ms = {1000 * DEADLINE_S}
        inspections.k.inspector = "token"
        sources.camera = {{ source = "simulated", settings.file = "view/picture" }}
        [adapters.plc]
        adapter = "{kind}"
        settings = {{ listen = "127.0.0.1:{port}", stations = ["a"] }}
    """
    with bench_engine(config) as bench, connect_plc(_URLS[kind].format(port), "a") as plc:
        assert plc.wait_until_ready(60)
        yield bench, plc


def plc_latency() -> Iterator[Row]:
    """By turns on one engine, so that both meet the same machine."""
    with _plc_line("modbus") as (bench, plc):
        plc.poll_s = 0.0005
        controller, heard = new_client(Broker("127.0.0.1", bench.broker.port)), []
        controller.on_message = lambda _, __, it: heard.append(json.loads(it.payload)["frame"])
        controller.connect("127.0.0.1", bench.broker.port)
        controller.subscribe("linelens/results/a", 1)

        def over_mqtt(frame: str) -> float:
            payload = json.dumps({"id": frame, "command": "trigger", "station": "a"})
            began = time.monotonic()
            controller.publish("linelens/commands/e", payload, 0)
            while frame not in heard[-1:]:
                controller.loop(0.1)
            return time.monotonic() - began

        took: dict[str, list[float]] = {"MQTT": [], "Modbus": []}
        for number in range(TRIGGERS):
            show_to_camera(bench.engine.folder / "view", _picture(number, True))
            took["MQTT"].append(over_mqtt(f"f{number}"))
            time.sleep(0.01)
            answer = plc.inspect()
            assert answer.outcome == "pass", answer
            took["Modbus"].append(answer.took_s)
            controller.loop(0.1)
            time.sleep(0.01)
    times = {way: 1000 * np.percentile(each, (50, 99)) for way, each in took.items()}
    for way, (p50, p99) in times.items():
        yield Row(f"Trigger to result over {way}", f"p50 {p50:.1f} ms, p99 {p99:.1f} ms")
    yield Row(
        "Modbus against MQTT", "p50 {:.2f}×, p99 {:.2f}×".format(*times["Modbus"] / times["MQTT"])
    )


class _Faults:
    """Each strikes at a random moment of the handshakes, which go on meanwhile."""

    def __init__(self, engine: EngineProcess, rng: random.Random) -> None:
        self.done: Counter[str] = Counter()
        self._engine, self._rng = engine, rng
        self._thread = threading.Thread()
        self._thread.start()
        kinds = [(who, s) for who in ("engine", "adapter") for s in (0, 0.3, 0.8, 2.5)]
        self._kinds = [*kinds, ("adapter", 8)]

    def strike(self) -> None:
        self.wait()
        who, freeze_s = self._kinds[self.done.total() % len(self._kinds)]
        self.done[f"{'freezes' if freeze_s else 'kills'} of the {who}"] += 1
        self._thread = threading.Thread(target=self._strike, args=(who, freeze_s))
        self._thread.start()

    def wait(self) -> None:
        self._thread.join()

    def _strike(self, who: str, freeze_s: float) -> None:
        engine = self._engine
        adapter = re.findall(r'"adapters.plc", "process": (\d+)', engine.log)[-1]
        pid = engine.process.pid if who == "engine" else int(adapter)
        time.sleep(self._rng.uniform(0, 0.05))
        os.kill(pid, signal.SIGSTOP if freeze_s else signal.SIGKILL)
        if freeze_s:
            time.sleep(freeze_s)
            with suppress(ProcessLookupError):  # The engine has replaced it.
                os.kill(pid, signal.SIGCONT)
        elif who == "engine":
            engine.kill()
            engine.start()


def plc_faults(kind: str) -> Iterator[Row]:
    """The PLC would wait for twice the deadline, so that a late pass would be seen."""
    rng, answers = random.Random(18), list[tuple[bool, Answer]]()
    with _plc_line(kind) as (bench, plc):
        faults = _Faults(bench.engine, random.Random(19))
        for number in range(HANDSHAKES):
            if number % _SHAKES_PER_FAULT == _SHAKES_PER_FAULT // 2:
                faults.strike()
            assert plc.wait_until_ready(120)
            good = rng.random() < 0.5
            show_to_camera(bench.engine.folder / "view", _picture(number, good))
            answers.append((good, plc.inspect(f"SN{number}", timeout_s=2 * DEADLINE_S)))
        faults.wait()
        verdicts = map(json.loads, bench.engine.command("verdicts", "export").splitlines())
        seen = {
            it["result"]["n"]: (it["serial"], it["measurements"].get("token")) for it in verdicts
        }
    passes = [(at, good, it) for at, (good, it) in enumerate(answers) if it.outcome == "pass"]
    yield Row("Faults", listed(faults.done))
    yield Row(f"{HANDSHAKES:,} handshakes", listed(Counter(it.outcome for _, it in answers)))
    yield Row("Errors", listed(Counter(it.reason for _, it in answers if it.outcome == "error")))
    yield Row("Passes for a bad part", str(sum(not good for _, good, _ in passes)))
    foreign = sum(seen.get(it.n) != (f"SN{number}", number) for number, _, it in passes)
    yield Row("Passes from another trigger, or another board's picture", str(foreign))
    late = sum(it.unanswered_s > DEADLINE_S for *_, it in passes)
    yield Row("Passes that appeared after the deadline", str(late))
    yield Row("Readings with a code for another trigger", str(plc.strays))


def mes_outage() -> Iterator[Row]:
    """Two boards a second, every fifth bad and then decided. The engine is killed half way."""
    with ExitStack() as stack:
        postgres, rabbit, web = servers = [
            stack.enter_context(kind()) for kind in (Postgres, RabbitMq, WebServer)
        ]
        stack.enter_context(patch.dict(os.environ, SQL=postgres.password, KEY="guest"))
        out = scratch() / "boards"
        bench = stack.enter_context(bench_engine(_mes_config(*servers, out)))
        client = stack.enter_context(Client(bench.zeromq, timeout_s=120))
        http = httpx.Client(base_url=f"http://127.0.0.1:{bench.console_port}/api", timeout=60)
        serials, decided, outcomes = list[str](), list[str](), Counter[str]()

        def produce(seconds: float) -> None:
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                number = len(serials)
                serials.append(serial := _SERIALS[number % 7 % 5].format(number))
                result = client.inspect("a", _picture(number, number % 5 > 0), serial=serial)
                outcomes[result.outcome] += 1
                time.sleep(0.5)
                if result.outcome == "fail":
                    _reject(http, result.frame)
                    decided.append(serial)

        produce(3)
        for server in servers:
            server.stop()
        produce(OUTAGE_S / 2)
        bench.engine.kill()
        bench.engine.launch()
        produce(OUTAGE_S / 2)
        for server in servers:
            server.start()
        back_at, revisions = time.monotonic(), Counter([*serials, *decided])
        sent: dict[str, str] = {}

        def arrived() -> dict[str, Counter[str]]:
            for body in (json.loads(bytes(it.body)) for it in rabbit.drain("/amq/queue/cfx")):
                for unit in body["MessageBody"].get("InspectedUnits", ()):
                    sent[body["UniqueID"]] = unit["UnitIdentifier"]
            posts = {it.json["id"]: it.json for it in web.posts}.values()
            return {
                "sql": Counter(it for (it,) in postgres.rows("SELECT serial FROM summaries")),
                "webhook": Counter(it["data"]["serial"] for it in posts if it["type"] == "board"),
                "cfx": Counter(sent.values()),
            }

        with suppress(AssertionError):
            eventually(lambda: all(it >= revisions for it in arrived().values()), 120)
        took_s = time.monotonic() - back_at
        yield Row("Boards", f"{listed(outcomes)}; {len(decided)} decisions")
        for name, found in arrived().items():
            lost, twice = (revisions - found).total(), (found - revisions).total()
            yield Row(f"Of {revisions.total()} revisions, {name}", f"{lost} lost, {twice} twice")
        for table, wanted in {"results": serials, "boards": serials, "decisions": decided}.items():
            found = [it for (it,) in postgres.rows(f"SELECT serial FROM {table}")]
            alike = sorted(map(str.upper, found)) == sorted(map(str.upper, wanted))
            yield Row(f"Rows in `{table}`", f"{len(found)}, {'as' if alike else 'NOT as'} sent")
        yield Row("CSV files", str(len(list(out.glob("*.csv")))))
        yield Row("Caught up after", f"{took_s:.0f} s")


def _reject(http: httpx.Client, frame: str) -> None:
    rows = eventually(lambda: http.get("history", params={"frame": frame}).json()["frames"])
    decision = {"by": "kim", "inspection": "k", "action": "reject"}
    http.post(f"frames/{rows[0]['row']}/review", json=decision).raise_for_status()


def _mes_config(postgres: Postgres, rabbit: RabbitMq, web: WebServer, out: object) -> str:
    return f"""
        stations.a.inspections.k.inspector = "token"
        routes.smt.stations = ["a"]
        [adapters]
        db = {{ adapter = "sql", settings = {{ url = "{postgres.url}", password.env = "SQL" }} }}
        hook = {{ adapter = "webhook", settings = {{ url = "{web.url}", secret.env = "KEY" }} }}
        files = {{ adapter = "csv", settings.folder = "{out}" }}
        [adapters.cfx]
        adapter = "cfx"
        settings.url = "{rabbit.url}"
        settings.address = "/queue/cfx"
        settings.username = "guest"
        settings.password.env = "KEY"
    """
