"""The parts that products are made of. Each call of a family invents another part of it."""

from collections.abc import Callable
from functools import partial
from random import Random

from linelens_sim.scenes.smt.model import Package
from linelens_sim.scenes.smt.packages import chips, ics, leaded, mechanical

Family = Callable[[Random], Package]

CHIPS = {chips.resistor: 10, chips.capacitor: 10, chips.chip_led: 3, chips.inductor: 1.5}
"""Families that come in standard sizes, and how common each is."""
SMALL: dict[Family, float] = {
    ics.sot: 5, chips.diode: 4, chips.melf: 1, chips.tantalum: 2, chips.array: 1.5,
    mechanical.anything: 1.5, mechanical.crystal: 1, mechanical.choke: 1, chips.top_led: 1,
}  # fmt: skip
LARGE: dict[Family, float] = {
    ics.soic: 8, ics.quad: 5, ics.bga: 1.5, ics.power: 2, mechanical.can: 2, mechanical.switch: 2,
    mechanical.trimmer: 2.5, mechanical.housing: 2, mechanical.header: 2, mechanical.anything: 2,
    mechanical.choke: 1, leaded.led: 0.7,
}  # fmt: skip
LEADED: dict[Family, float] = {
    leaded.axial: 6, leaded.radial: 4, leaded.dipped: 4, leaded.box: 2.5, leaded.transistor: 3,
    leaded.led: 2, ics.dip: 4, mechanical.header: 1, mechanical.housing: 1, mechanical.trimmer: 1,
}  # fmt: skip
AT_EDGE: dict[Family, float] = {
    mechanical.angled_header: 3, mechanical.shell: 3, partial(leaded.led, lying=True): 3,
}  # fmt: skip


def pick(dice: Random, families: dict[Family, float]) -> Package:
    return dice.choices(list(families), list(families.values()))[0](dice)


def pick_chip(dice: Random, size: str) -> Package:
    return dice.choices(list(CHIPS), list(CHIPS.values()))[0](dice, size)
