"""Connections to the plant: PLCs, databases, folders, web servers and IPC-CFX brokers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Adapter


@hookimpl
def register_adapters(register: Callable[[type[Adapter[Any]]], None]) -> None:
    from linelens_plugins.adapters.cfx.adapter import Cfx
    from linelens_plugins.adapters.csv_folder import CsvFolder
    from linelens_plugins.adapters.modbus.adapter import Modbus
    from linelens_plugins.adapters.opcua.adapter import OpcUa
    from linelens_plugins.adapters.sql.adapter import Sql
    from linelens_plugins.adapters.webhook import Webhook

    for adapter in (Modbus, OpcUa, Cfx, Sql, CsvFolder, Webhook):
        register(adapter)
