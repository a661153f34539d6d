"""The pages that plugins bring."""

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from linelens.console.link import Denied
from linelens.console.site import Site


class PluginPage(BaseModel):
    name: str
    title: str
    inspector: str


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/pages", summary="The pages that plugins add to the console")
    def pages() -> list[PluginPage]:
        return [PluginPage(**vars(page)) for page in site.plugins.pages.values()]

    @app.get("/plugins/{name}/{file:path}", include_in_schema=False)
    async def page_file(name: str, file: str, request: Request) -> Response:
        if (page := site.plugins.pages.get(name)) is None:
            raise Denied("not-found", "no plugin has this page")
        return await StaticFiles(directory=page.folder).get_response(file, request.scope)
