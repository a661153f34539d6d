from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from linelens.sdk import Adapter, Event, Secret
from linelens_plugins.adapters.boards import KINDS
from linelens_plugins.adapters.checks import check_installed


class SqlSettings(BaseModel):
    url: str = Field(repr=False)
    """The database, as `postgresql://USER@HOST/DATABASE` or `sqlite:///FILE`."""
    password: Secret | None = None
    """That user's password."""
    prefix: str = Field(default="", pattern=r"^([a-z][a-z0-9_]{0,23})?$")
    """Goes before the name of each table, as in `aoi_`."""


class Sql(Adapter[SqlSettings]):
    name = "sql"
    Settings = SqlSettings
    kinds = KINDS

    @classmethod
    def check_settings(cls, settings: SqlSettings, recipes: Mapping[str, Collection[str]]) -> None:
        check_installed("sqlalchemy", "sql")
        from linelens_plugins.adapters.sql.database import parse_url

        parse_url(settings.url)

    def open(self) -> None:
        from linelens_plugins.adapters.sql.database import Database

        password = self.settings.password.reveal(Path()) if self.settings.password else None
        self._database = Database(self.settings.url, password, self.settings.prefix)
        self._database.prepare()

    def write(self, event: Event) -> None:
        self._database.write(event)

    def check(self) -> None:
        self._database.check()

    def close(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()
