"""The pages that plugins bring."""

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from linelens.base.roles import Role
from linelens.console.access.routes import needs, require
from linelens.console.link import Denied
from linelens.console.site import Site


class PluginPage(BaseModel):
    name: str
    title: str
    inspector: str


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/pages", summary="The pages that plugins add to the console")
    @needs(Role.VIEWER)
    def pages(request: Request) -> list[PluginPage]:
        role, found = request.scope["role"], site.plugins.pages.values()
        return [PluginPage(**vars(page)) for page in found if role.includes(page.role)]

    @app.get("/plugins/{name}/{file:path}", include_in_schema=False)
    @needs(Role.VIEWER)
    async def page_file(name: str, file: str, request: Request) -> Response:
        if (page := site.plugins.pages.get(name)) is None:
            raise Denied("not-found", "no plugin has this page")
        require(request, page.role)
        return await StaticFiles(directory=page.folder).get_response(file, request.scope)
