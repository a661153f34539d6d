"""Logging in and out, for browsers."""

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field

from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.site import Site


class Credentials(BaseModel):
    user: str
    password: str


class Session(BaseModel):
    user: str | None = Field(description="Null where the console has no login.")


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/session", summary="Who is logged in")
    @needs(Role.VIEWER)
    async def session(request: Request) -> Session:
        return Session(user=request.scope.get("user"))

    login = site.login

    @app.post("/api/login", summary="Log in, for a cookie")
    @needs(None)
    async def log_in(given: Credentials, request: Request, response: Response) -> Session:
        await login.check(request, given.user, given.password)
        login.begin_session(given.user, request, response)
        return Session(user=given.user)

    @app.post("/api/logout", summary="Log out")
    @needs(Role.VIEWER)
    async def log_out(request: Request, response: Response) -> Session:
        login.sessions.end(request.cookies.get(login.cookie, ""))
        response.delete_cookie(login.cookie)
        return Session(user=None)
