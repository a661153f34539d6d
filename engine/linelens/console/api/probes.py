"""For service managers and Prometheus. These need no login."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse

from linelens.console.access.routes import needs
from linelens.console.site import Site


def add(app: FastAPI, site: Site) -> None:
    @app.get("/healthz", summary="Whether the loop turns", response_class=PlainTextResponse)
    @needs(None)
    async def healthz() -> str:
        await site.live.snapshot()
        return "ok"

    @app.get("/readyz", summary="Whether a station is ready", response_class=PlainTextResponse)
    @needs(None)
    async def readyz() -> Response:
        status = (await site.live.snapshot()).status
        serving = any(station.ready for station in status.stations.values())
        ready = serving and status.state in ("ready", "degraded")
        return PlainTextResponse(status.state, 200 if ready else 503)

    @app.get("/metrics", summary="For Prometheus", response_class=PlainTextResponse)
    @needs(None)
    async def metrics() -> Response:
        from linelens.console.metrics import MEDIA_TYPE, exposition

        return Response(exposition(await site.live.snapshot(), site.home), media_type=MEDIA_TYPE)
