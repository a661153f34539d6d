"""Every route and command, for every role; and users, who change while the engine runs."""

import asyncio
import pkgutil
import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import get_args

import httpx
import pytest
from cryptography import x509
from playwright.sync_api import expect
from starlette.requests import HTTPConnection

import linelens
from linelens.app.commands import Commands, role_for
from linelens.base.commands import Giver, InnerCommand, Refused
from linelens.base.roles import Role
from linelens.config import Config
from linelens.config.console import ConsoleConfig
from linelens.config.users import RemoveUser, SetUser, Users, check_reach, hash_password
from linelens.console.access.certificate import own_certificate
from linelens.console.access.login import Login
from linelens.console.app import make_routes
from linelens.console.link import Denied
from linelens.console.protocol import Start
from linelens.console.site import Site
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens.sdk import LinelensError
from linelens.testing import free_port
from linelens_contracts.commands import AnyCommand
from support import eventually, png
from support.line import ONE_STATION

ADMIN, PASSWORD = ("anna", "sésame"), " pässword: "
PAGES = {"/", "/login", "/static", "/openapi.json"}
OPEN = {"/healthz", "/readyz", "/metrics", "/api/login", "/login", "/static"}
# All else that is not a GET must need an engineer at least.
CHANGES_BELOW_ENGINEER = {
    "/api/login": None,
    "/api/logout": Role.VIEWER,
    "/api/password": Role.VIEWER,
    "/api/stations/{station}/inspect": Role.OPERATOR,
    "/api/stations/{station}/recipe": Role.OPERATOR,
    "/api/frames/{row}/review": Role.OPERATOR,
} | {f"/api/queue/{it}": Role.OPERATOR for it in ("take", "hold", "leave")}
COMMANDS_BELOW_ENGINEER = {
    "FetchResult": Role.VIEWER,
    "ChangePassword": Role.VIEWER,
    **dict.fromkeys(("Trigger", "ChangeRecipe", "Decide"), Role.OPERATOR),
}


@pytest.fixture(scope="module")
def staff(locked):
    """A client for each role, and one with no login."""
    with httpx.Client(base_url=locked.console, timeout=60, trust_env=False) as http:
        for role in Role:
            user = {"name": role, "role": role, "password": PASSWORD}
            http.post("/api/users", json=user, auth=ADMIN).raise_for_status()
        yield http


def test_every_route_is_refused_unless_the_role_allows_it(locked, staff):
    app, _ = make_routes(Site(Start(locked.engine.home, 1, {}), None))
    assert len(app.routes) > 40
    for route in app.routes:
        if route.path in PAGES:
            continue
        assert hasattr(route.endpoint, "needs"), f"{route.path} must say which role it needs"
        needed, path = route.endpoint.needs.role, re.sub(r"{.*?}", "1", route.path)
        assert (needed is None) == (route.path in OPEN)
        for method in route.methods:
            if method != "GET" and not (needed and needed.includes(Role.ENGINEER)):
                assert CHANGES_BELOW_ENGINEER[route.path] == needed
            if route.path.startswith(("/api/users", "/api/backup", "/api/restore")):
                assert needed is Role.ADMIN
            for role in (None, *Role):
                # The body is no use to any route, so those who are let in change nothing.
                body = None if method == "GET" else b"["
                auth = role and (role, PASSWORD)
                with staff.stream(method, path, content=body, auth=auth) as answer:
                    status = answer.status_code
                if needed is None or (role and role.includes(needed)):
                    assert status not in (401, 403, 405, 500), (method, path, role)
                else:
                    assert status == (403 if role else 401), (method, path, role)
    assert staff.get("/openapi.json").status_code == 401


def _all_commands():
    root = Path(linelens.__file__).parent
    for module in pkgutil.walk_packages([str(root)], "linelens."):
        source = root.parent / f"{module.name.replace('.', '/')}.py"
        if source.exists() and "InnerCommand" in source.read_text():
            import_module(module.name)
    found = InnerCommand.__subclasses__()
    for kind in found:
        found += kind.__subclasses__()
    return [*get_args(AnyCommand), *found]


def test_every_command_is_refused_at_the_door_unless_the_role_allows_it(tmp_path):
    class Reached:
        def perform(self, command, giver):
            raise Refused("reached", "")

    with closing(Journal(tmp_path)) as journal:
        door = Commands(Reached(), journal, PendingWrites(journal), lambda: True, tmp_path)
        door.configure(Config())
        for kind in _all_commands():
            needed, replies = role_for(kind), []
            below = COMMANDS_BELOW_ENGINEER.get(kind.__name__)
            assert needed == below if below else needed.includes(Role.ENGINEER)
            command = kind.model_construct(id="1", command="x", station="a", frame="f")
            for role in (*Role, None):
                door.submit(command, Giver("kim", "console", role=role), replies.append)
            refused = [reply.reason == "not-allowed" for reply in replies]
            assert refused == [*(not role.includes(needed) for role in Role), True], kind


def test_users_change_with_no_restart_and_leave_no_password_behind(locked, staff):
    def post(path, auth=ADMIN, **body):
        return staff.post(f"/api/{path}", json=body, auth=auth).json().get("reason")

    def role(password=None, **options):
        auth = password and ("Zoë", password)
        return staff.get("/api/line", auth=auth, **options).json().get("role")

    assert post("users", name="Zoë", role="viewer", password="short") == "bad-request"
    assert post("users", name="ANNA", role="viewer", password="first one") == "conflict"
    assert post("users", name="Zoë", role="viewer", password="first one") is None
    post("login", None, user="Zoë", password="first one")
    session = {"headers": {"cookie": "; ".join(map("=".join, staff.cookies.items()))}}
    staff.cookies.clear()
    assert role("first one") == role(**session) == "viewer"
    post("users/change", name="Zoë", role="engineer")
    assert role("first one") == role(**session) == "engineer"
    own = "Zoë", "first one"
    assert post("password", own, old="not that", password="second one") == "wrong-password"
    assert post("password", own, old="first one", password="second one") is None
    staff.cookies.clear()
    assert (role("first one"), role(**session), role("second one")) == (None, None, "engineer")

    locked.engine.command("users", "remove", "Zoë")
    assert role("second one") is None

    def deeds():
        changes = staff.get("/api/changes", auth=ADMIN).json()
        return [it["command"] for it in changes if "Zoë" in it["message"]]

    eventually(lambda: deeds() == ["remove-user", "change-password", "set-user", "set-user"])
    stored = [it for it in locked.engine.folder.rglob("*") if it.is_file()]
    assert not [it for it in stored if b"first one" in it.read_bytes()]
    assert [it.name for it in stored if b"$argon2" in it.read_bytes()] == ["users.json"]


def test_the_last_admin_stays_and_a_configured_user_can_be_given_less(tmp_path):
    users = Users(tmp_path, ["mes"])
    with pytest.raises(Refused, match="must be an admin"):
        users.perform(SetUser(name="mes", role=Role.OPERATOR), "")
    users.perform(SetUser(name="kim", role=Role.ADMIN, hash="h", new=True), "")
    users.perform(SetUser(name="mes", role=Role.OPERATOR), "")
    with pytest.raises(Refused, match="must be an admin"):
        users.perform(RemoveUser(name="kim"), "")
    assert {name: it.role for name, it in users.all().items()} == {
        "kim": "admin",
        "mes": "operator",
    }
    assert list(Users(tmp_path, []).all()) == ["kim"]


def test_a_damaged_or_lost_list_of_users_lets_nobody_in(tmp_path):
    (tmp_path / "users.json").write_text('{"kim": {"ro')
    assert Login(Start(tmp_path, 1, {})).required
    assert Login(Start(tmp_path, 1, {"mes": "x"})).accounts["mes"].role == "operator"
    (tmp_path / "users.json").unlink()
    assert Login(Start(tmp_path, 1, {}, must_be_locked=True)).required


def test_guessing_is_stopped_and_a_new_password_ends_sessions(tmp_path):
    def login(password):
        return Login(Start(tmp_path, 1, {"anna": password, "camera": "its own"}))

    def visitor(address, cookie=""):
        headers = [(b"cookie", cookie.encode())]
        return HTTPConnection({"type": "http", "client": (address, 1), "headers": headers})

    def run(work):
        """The browser of an earlier test keeps a loop running on this thread."""
        with ThreadPoolExecutor(1) as beside:
            return beside.submit(asyncio.run, work).result()

    first, reasons = login("old"), []
    for guess in [*range(10), "old"]:
        with pytest.raises(Denied) as denied:
            run(first.check(visitor("one"), "anna", str(guess)))
        reasons.append(denied.value.reason)
    assert reasons == ["no-login"] * 10 + ["too-many-tries"]
    run(first.check(visitor("another"), "anna", "old"))
    run(first.check(visitor("one"), "camera", "its own"))
    for name in range(90):
        with pytest.raises(Denied, match="is wrong"):
            run(first.check(visitor("one"), str(name), "old"))
    with pytest.raises(Denied, match="too many"):
        run(first.check(visitor("one"), "yet another", "old"))

    returning = visitor("one", f"{first.cookie}={first.sessions.begin('anna')}")
    assert [run(login(it).user(returning)) for it in ("old", "new")] == ["anna", None]


@pytest.mark.parametrize("listen", ["0.0.0.0:8080", "[::]:8080"])
def test_an_open_address_needs_a_login_or_trust(tmp_path, listen):
    with pytest.raises(LinelensError, match="give it a login"):
        check_reach(ConsoleConfig(listen=listen), tmp_path)
    check_reach(trusted := ConsoleConfig(listen=listen, trusted_network=True), tmp_path)
    assert trusted.url.startswith("http:")


def test_beyond_loopback_only_the_probes_answer_in_the_clear(simulated_line, tmp_path):
    kim = SetUser(name="kim", role=Role.ADMIN, hash=hash_password(PASSWORD), new=True)
    Users(home := tmp_path / "home", ()).perform(kim, "")
    port, auth = free_port(), ("kim", PASSWORD)
    config = f'console.listen = "0.0.0.0:{port}"\nworkers.count = 1\n{ONE_STATION}'
    simulated_line(config, folder=tmp_path)
    trusting = ssl.create_default_context(cafile=home / "console-certificate.pem")
    trusting.verify_flags |= ssl.VERIFY_X509_STRICT
    plain, secure = (f"{it}://127.0.0.1:{port}" for it in ("http", "https"))
    with httpx.Client(verify=trusting, trust_env=False, timeout=60) as http:
        assert http.get(f"{plain}/healthz").status_code == 200
        assert http.get(plain).headers["location"] == f"{secure}/"
        assert http.get(f"{plain}/api/line", auth=auth).json()["reason"] == "needs-https"
        given = {"user": "kim", "password": PASSWORD}
        assert http.post(f"{plain}/api/login", json=given).json()["reason"] == "needs-https"
        cookie = http.post(f"{secure}/api/login", json=given).headers["set-cookie"]
        # Or the browser would keep it, and refuse the plain one after `trusted_network = true`.
        assert "Secure" in cookie and cookie.split("=")[0] != Login(Start(home, port, {})).cookie
        assert http.post(f"{secure}/api/stations/a/inspect", content=png()).json()["n"] == 1


def test_the_certificate_is_kept_until_it_lacks_a_name(tmp_path):
    first = (path := own_certificate(tmp_path, ["0.0.0.0"])).read_bytes()
    assert path.stat().st_mode & 0o077 == 0
    assert own_certificate(tmp_path, ["localhost"]).read_bytes() == first
    made = x509.load_pem_x509_certificate(own_certificate(tmp_path, ["SMT1.plant"]).read_bytes())
    names = made.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert "smt1.plant" in names.get_values_for_type(x509.DNSName)


def test_the_pages_offer_only_what_the_role_allows(locked, staff, visit, press):
    frame = staff.post(
        "/api/stations/a/inspect?id=for-roles", content=png(), auth=("operator", PASSWORD)
    )
    (found,) = staff.get("/api/history?frame=for-roles", auth=ADMIN).json()["frames"]
    assert frame.status_code == 200
    with visit(locked, f"frame?row={found['row']}", None, ["401", "403"]) as page:
        page.get_by_label("Name").fill("viewer")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Log in")
        expect(page.locator(".card.verdict")).to_be_visible()
        reject, review = (
            page.get_by_role("button", name="Reject"),
            page.locator("nav >> text=Review"),
        )
        expect(reject).to_have_count(0)
        expect(review).to_be_hidden()
        staff.post("/api/users/change", json={"name": "viewer", "role": "admin"}, auth=ADMIN)
        expect(reject).to_be_visible()
        expect(review).to_be_visible()

        page.get_by_role("link", name="Manage").click()
        press(page, "Add a user")
        page.get_by_label("Name", exact=True).fill("<b>lee</b>")
        for label in ("Password, of", "The same again"):
            page.get_by_label(label).fill("a long password")
        press(page, "Add")
        expect(page.get_by_label("Role of <b>lee</b>")).to_have_value("operator")
        page.get_by_label("Role of viewer").select_option("viewer")
        expect(page.get_by_role("heading", name="Users")).to_have_count(0)


def test_a_restored_revision_brings_no_user_back_and_needs_an_admin_beyond_stations(locked, staff):
    def restore(number, auth):
        base = staff.get("/api/setup", auth=auth).json()["revision"]
        return staff.post(f"/api/setup/revisions/{number}/restore", json={"base": base}, auth=auth)

    config, engineer = locked.engine.config, (Role.ENGINEER, PASSWORD)
    text = config.read_text()
    config.write_text(f'kept.passes = 0.5\n{text}\nusers.gone.file = "password"\n')
    old = staff.get("/api/setup", auth=engineer).json()["revision"]
    config.write_text(text)
    assert restore(old, engineer).json()["reason"] == "not-allowed"
    restore(old, ADMIN).raise_for_status()
    assert ("kept.passes" in config.read_text(), "gone" in config.read_text()) == (True, False)
    config.write_text(text)
