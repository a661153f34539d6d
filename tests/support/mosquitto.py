"""Mosquitto with the configuration that the project ships."""

from functools import partial
from pathlib import Path

from linelens_sim import mosquitto

Mosquitto = partial(mosquitto.Mosquitto, config=Path(__file__).parents[2] / "deploy/mosquitto.conf")
