"""SQL, CSV, the webhook and CFX, through outages of the other side and a kill of the engine."""

import base64
import csv
import hmac
import json
import sqlite3
import subprocess
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

import pytest

from linelens.plugin.discovery import Plugins
from linelens.testing import check_adapter, free_port, run_adapter_checks
from linelens_sim.servers import Postgres, RabbitMq, WebServer
from support import eventually, needs, png
from support.adapters import BAD, GOOD, PlantLine, needs_extra
from support.equipment import problem

ODD = ["O'N\"; DROP TABLE results;--", "../../up", "a/b\\c", "=1+1", "PAD\0\0", "基板-7"]
KEY = b"0123456789abcdef"
INSPECTION = 'deadline_ms = 20000\ncheck_frozen = false\ninspections.kind.inspector = "probe"'
TLS_PORT = free_port()
JUDGE = {"do": "judge"}


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """After a day on which everything went down. Tests look at what has arrived."""
    openssl = needs("openssl", "pg_ctlcluster", "rabbitmq-server")
    needs_extra("sqlalchemy", "sql")
    needs_extra("proton", "cfx")
    folder = tmp_path_factory.mktemp("plant")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=localhost"
    subprocess.run([openssl, *request.split()], cwd=folder, check=True, capture_output=True)
    tls = f"""
listeners.ssl.1 = 127.0.0.1:{TLS_PORT}
ssl_options.certfile = {folder}/ca.pem
ssl_options.keyfile = {folder}/key.pem"""
    with ExitStack() as stack:
        kinds = Postgres, partial(RabbitMq, tls), WebServer
        servers = [stack.enter_context(kind()) for kind in kinds]
        postgres, rabbit, web = servers
        key = "whsec_" + base64.b64encode(KEY).decode()
        for name, secret in {"sql": postgres.password, "amqp": "guest", "hook": key}.items():
            (folder / name).write_text(secret)
        line = stack.enter_context(PlantLine(folder, configuration(*servers)))
        line.postgres, line.rabbit, line.web = servers
        for serial in ODD:
            line.inspect("alone", png(GOOD), JUDGE, serial=serial)
        eventually(lambda: len(web.posts) >= len(ODD) and (folder / "out").is_dir())
        eventually(lambda: table(line, "pg_tables WHERE tablename = 'results'"))

        for server in (postgres, rabbit):
            server.stop()
        web.status = 302
        (folder / "out").rename(folder / "away")
        (folder / "out").touch()
        line.inspect("alone", png(BAD), JUDGE, serial="PANEL")
        line.decide_on("PANEL", "accept")
        line.inspect("top", png(BAD), JUDGE, serial="ROUTED")
        line.inspect("bottom", png(GOOD), JUDGE, serial="ROUTED")
        line.told = [problem(line, f"adapters.{name}") for name in ("db", "cfx", "hook", "files")]
        line.engine.kill()
        line.engine.launch()
        (folder / "out").unlink()
        (folder / "away").rename(folder / "out")
        web.status = 200
        for server in (postgres, rabbit):
            server.start()
        line.engine.wait_until_ready(120)

        line.cfx = []
        eventually(lambda: line.cfx.extend(rabbit.drain("/amq/queue/cfx")) or units(line, "ROUTED"))
        eventually(lambda: table(line, "boards") and list(folder.glob("out/*ROUTED*")))
        eventually(lambda: "board" in [post.json["type"] for post in web.posts])
        yield line


def configuration(postgres, rabbit, web):
    stations = "".join(f"[stations.{it}]\n{INSPECTION}\n" for it in ("alone", "top", "bottom"))
    return f"""{stations}
[routes.smt]
stations = ["top", "bottom"]

[adapters]
db = {{ adapter = "sql", settings = {{ url = "{postgres.url}", password.file = "sql" }} }}
lite = {{ adapter = "sql", settings = {{ url = "sqlite:///plant.db", prefix = "aoi_" }} }}
files = {{ adapter = "csv", settings.folder = "out" }}
hook = {{ adapter = "webhook", settings = {{ url = "{web.url}/in?k=T0K", secret.file = "hook" }} }}

[adapters.cfx]
adapter = "cfx"
settings.url = "{rabbit.url}"
settings.address = "/queue/cfx"
settings.username = "guest"
settings.password.file = "amqp"
"""


def table(plant, name, columns="*"):
    return plant.postgres.rows(f"SELECT {columns} FROM {name}")


def envelopes(plant, name):
    found = (json.loads(bytes(message.body)) for message in plant.cfx)
    return list({it["UniqueID"]: it for it in found if it["MessageName"].endswith(name)}.values())


def units(plant, serial):
    bodies = (each["MessageBody"] for each in envelopes(plant, "UnitsInspected"))
    return [it for it in bodies if it["InspectedUnits"][0]["UnitIdentifier"] == serial]


def test_the_status_says_what_is_down_and_gives_no_secret_away(plant):
    database, broker, web, folder = plant.told
    assert "the database fails" in database
    assert plant.rabbit.url in broker
    assert "302" in web
    assert "out" in folder
    assert not any(secret in " ".join(plant.told) for secret in (plant.postgres.password, "T0K"))


def test_sql_has_every_row_once(plant):
    serials = [*(each.rstrip("\0") for each in ODD), "PANEL", "ROUTED", "ROUTED"]
    assert Counter(serial for (serial,) in table(plant, "results", "serial")) == Counter(serials)
    outcomes = table(plant, "results WHERE serial = 'PANEL'", "outcome, engine_outcome, revision")
    assert outcomes == [("pass", "fail", 1)]
    assert table(plant, "decisions", "serial, outcome, operator") == [("PANEL", "pass", "kim")]
    assert table(plant, "findings WHERE ref = 'C7'", "label, board") == [("missing", 2)] * 2
    assert table(plant, "boards", "serial, outcome") == [("ROUTED", "fail")]
    with closing(sqlite3.connect(plant.engine.folder / "plant.db")) as lite:
        eventually(lambda: lite.execute("SELECT * FROM aoi_boards").fetchall())
        for name in ("results", "findings", "decisions", "summaries"):
            assert len(lite.execute(f"SELECT * FROM aoi_{name}").fetchall()) == len(
                table(plant, name)
            )


def test_each_board_has_a_whole_file_and_its_serial_stays_text(plant):
    files = sorted((plant.engine.folder / "out").iterdir())
    boards = [list(csv.DictReader(file.open(encoding="utf-8", newline=""))) for file in files]
    told = [(rows[0]["serial"], rows[0]["outcome"]) for rows in boards]
    odd = [(serial.replace("=", "'=").replace(";-", ";'-"), "pass") for serial in ODD]
    assert told == [*odd, ("PANEL", "fail"), ("PANEL", "pass"), ("ROUTED", "fail")]
    assert {(row["station"], row["ref"]) for row in boards[-1]} == {("top", "C7"), ("bottom", "")}
    assert not any(".." in file.name or "=" in file.name for file in files)


def test_the_webhook_gets_every_event_signed_and_in_order(plant):
    for path, headers, body in plant.web.posts:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        assert (path, headers["webhook-signature"]) == ("/in?k=T0K", f"v1,{signature}")
    events = list({post.json["id"]: post.json for post in plant.web.posts}.values())
    later = [("result", "PANEL"), ("decision", "PANEL"), *[("result", "ROUTED")] * 2]
    wanted = [*(("result", serial) for serial in ODD), *later, ("board", "ROUTED")]
    assert [(event["type"], event["data"]["serial"]) for event in events] == wanted
    assert not events[0]["late"]


def test_cfx_has_each_unit_with_its_defects_by_reference(plant):
    assert all(len(units(plant, serial)) == 1 for serial in ODD)
    inspected, reviewed = units(plant, "PANEL")
    first, second = inspected["InspectedUnits"]
    assert (first["UnitPositionNumber"], first["OverallResult"]) == (1, "Passed")
    assert (second["UnitPositionNumber"], second["OverallResult"]) == (2, "Failed")
    (defect,) = second["Inspections"][0]["DefectsFound"]
    assert defect["ComponentOfInterest"] == {"ReferenceDesignator": "C7"}
    assert defect["DefectCategory"] == "ComponentMissing"
    assert reviewed["TransactionId"] == inspected["TransactionId"]
    assert reviewed["Inspector"]["LoginName"] == "kim"
    assert reviewed["InspectedUnits"][1]["OverallResult"] == "Passed"
    (routed,) = units(plant, "ROUTED")  # Its good second side does not read as a pass.
    assert routed["InspectedUnits"][1]["OverallResult"] == "Failed"


def test_cfx_has_a_heartbeat_and_the_sdks_properties(plant):
    beat = envelopes(plant, "CFX.Heartbeat")[0]
    assert beat["MessageBody"]["HeartbeatFrequency"] == "00:01:00"
    assert beat["Source"] == beat["MessageBody"]["CFXHandle"] == "linelens.engine.smt1"
    first = plant.cfx[0]
    assert (first.durable, first.subject) == (True, "linelens.engine.smt1.CFX.EndpointConnected")
    assert first.properties["cfx-message"] == "CFX.EndpointConnected"


def test_the_real_parts_take_what_the_conformance_check_sends(plant):
    folder, adapter = plant.engine.folder, Plugins().adapter
    settings = {
        "url": plant.postgres.url,
        "password": {"file": str(folder / "sql")},
        "prefix": "c_",
    }
    names = "results", "findings", "decisions", "summaries", "boards"
    stored = lambda: [table(plant, f"c_{name}") for name in names]  # noqa: E731
    check_adapter(adapter("sql"), settings=settings, stored=stored)
    login = {"username": "guest", "password": {"file": str(folder / "amqp")}}
    check_adapter(
        adapter("cfx"), settings={"url": plant.rabbit.url, "address": "/queue/c", **login}
    )


@pytest.mark.parametrize(
    ("host", "trusted", "password", "opens"),
    [
        ("localhost", True, "amqp", True),
        ("localhost", True, "sql", False),
        ("localhost", False, "amqp", False),
        ("127.0.0.1", True, "amqp", False),
    ],
)
def test_cfx_checks_the_brokers_certificate_and_name(plant, host, trusted, password, opens):
    folder = plant.engine.folder
    settings = {"url": f"amqps://{host}:{TLS_PORT}", "address": "/queue/tls", "username": "guest"}
    settings["password"] = {"file": str(folder / password)}
    settings |= {"ca_file": folder / "ca.pem"} if trusted else {}
    opening = next(run_adapter_checks(Plugins().adapter("cfx"), settings=settings))
    assert opening.passed is opens, opening.detail
