"""Posts each event as JSON, signed as the Standard Webhooks specification lays down."""

import base64
import hmac
import ssl
import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, field_validator
from pydantic_core import to_json

from linelens.sdk import Adapter, Event, LinelensError, Secret
from linelens_contracts.verdict import rfc3339
from linelens_plugins.adapters.checks import check_url

_ENCODED = "whsec_"


class WebhookSettings(BaseModel):
    url: str = Field(repr=False)
    """Where to post, as `https://HOST/PATH` or `http://HOST/PATH`."""
    secret: Secret
    """The key of the signature. One that starts with `whsec_` is base64 from there on."""
    token: Secret | None = None
    """Sent as `Authorization: Bearer`, for a server that asks for one."""
    events: list[Literal["result", "decision", "board", "alarm", "change"]] = Field(
        default=["result", "decision", "board", "alarm"], min_length=1
    )
    """Which events are posted."""
    ca_file: Path | None = None
    """The authority behind the server's certificate. By default, the system's are trusted."""
    timeout_s: float = Field(default=10, gt=0, le=15)
    """How long to wait for the server before trying again."""

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        return check_url(url, "https", "http")


class Webhook(Adapter[WebhookSettings]):
    name = "webhook"
    Settings = WebhookSettings

    def open(self) -> None:
        import httpx

        settings, self.kinds = self.settings, self.settings.events
        self._key = _key(settings.secret.reveal(Path()))
        headers = {"content-type": "application/json", "user-agent": "linelens"}
        if settings.token:
            if not ((token := settings.token.reveal(Path())).isascii() and token.isprintable()):
                raise LinelensError("the token must be one line of ASCII")
            headers["authorization"] = f"Bearer {token.strip()}"
        try:
            trust = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise LinelensError(f"cannot use {settings.ca_file}: {error.strerror}") from None
        self._http = httpx.Client(
            headers=headers, verify=trust, timeout=settings.timeout_s, trust_env=False
        )

    def write(self, event: Event) -> None:
        """A redirect is not followed, since it would turn the POST into a GET."""
        import httpx

        body, now = _body(event, self.line.engine), int(time.time())
        signature = hmac.digest(self._key, b"%b.%d.%b" % (event.id.encode(), now, body), "sha256")
        headers = {
            "webhook-id": event.id,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        server = httpx.URL(self.settings.url).netloc.decode()
        try:
            response = self._http.post(self.settings.url, content=body, headers=headers)
        except httpx.HTTPError as error:
            raise LinelensError(f"cannot post to {server}: {error or 'no answer'}") from None
        if not response.is_success:
            status = f"{response.status_code} {response.reason_phrase[:60]}"
            raise LinelensError(f"{server} answers {status.strip()} to the event {event.id}")

    def close(self) -> None:
        if hasattr(self, "_http"):
            self._http.close()


def _key(secret: str) -> bytes:
    if not secret.startswith(_ENCODED):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix(_ENCODED) + "==")
    except ValueError:
        raise LinelensError(f"a secret that starts with {_ENCODED} must go on in base64") from None


def _body(event: Event, engine: str) -> bytes:
    head = {"id": event.id, "type": event.kind, "timestamp": rfc3339(event.at), "engine": engine}
    rest = {"late": event.late, "data": event.message, "verdicts": event.verdicts}
    return to_json(head | {"station": event.station} | rest)
