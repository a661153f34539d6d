"""The routes that manage users."""

from asyncio import to_thread

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field, SecretStr

from linelens.base.roles import Role
from linelens.config.console import User
from linelens.config.users import ChangePassword, RemoveUser, SetUser, hash_password
from linelens.console.access.routes import needs
from linelens.console.link import Denied
from linelens.console.site import Done, Signed, Site


class Listed(BaseModel):
    name: str
    role: Role
    configured: bool = Field(description="The configuration names them, with their password.")


class Named(Signed):
    name: User


class UserChange(Signed, str_strip_whitespace=False):
    name: User
    role: Role | None = None
    password: SecretStr | None = None


class OwnPassword(Signed, str_strip_whitespace=False):
    old: SecretStr
    password: SecretStr


def add(app: FastAPI, site: Site) -> None:
    login = site.login

    async def hashed(password: SecretStr) -> str:
        return await to_thread(hash_password, password.get_secret_value())

    async def set_user(body: UserChange, request: Request, new: bool) -> Done:
        digest = None if body.password is None else await hashed(body.password)
        command = SetUser(name=body.name, role=body.role, hash=digest, new=new)
        return Done(message=await site.order(command, request, body))

    @app.get("/api/users", summary="Who may log in, and with which role")
    @needs(Role.ADMIN)
    def users() -> list[Listed]:
        return [
            Listed(name=name, role=account.role, configured=name in login.users.configured)
            for name, account in sorted(login.users.all().items())
        ]

    @app.post("/api/users", summary="Add a user")
    @needs(Role.ADMIN)
    async def add_user(body: UserChange, request: Request, response: Response) -> Done:
        """The first must be an admin. That turns the login on, and logs you in as them."""
        if first := not request.scope.get("user"):
            body.by = body.by or body.name
        done = await set_user(body, request, new=True)
        if first:
            login.begin_session(body.name, request, response)
        return done

    @app.post("/api/users/change", summary="Give a user another role or password")
    @needs(Role.ADMIN)
    async def change_user(body: UserChange, request: Request) -> Done:
        return await set_user(body, request, new=False)

    @app.post("/api/users/remove", summary="Remove a user")
    @needs(Role.ADMIN)
    async def remove_user(body: Named, request: Request) -> Done:
        return Done(message=await site.order(RemoveUser(name=body.name), request, body))

    @app.post("/api/password", summary="Change your own password")
    @needs(Role.VIEWER)
    async def change_password(body: OwnPassword, request: Request, response: Response) -> Done:
        """Your other sessions end."""
        user = request.scope.get("user") or ""
        try:
            await login.check(request, user, body.old.get_secret_value())
        except Denied as denied:
            if denied.reason != "no-login":
                raise
            raise Denied("wrong-password", "the old password is wrong") from None
        message = await site.order(ChangePassword(hash=await hashed(body.password)), request, body)
        login.begin_session(user, request, response)
        return Done(message=message)
