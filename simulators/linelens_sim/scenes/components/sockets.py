"""Sockets, plugs and connectors. The USB sockets are tipped, so that top and mouth both show."""

from linelens_sim.scenes.components.details import (
    BLACK,
    BLUE,
    CAVITY,
    GOLD,
    GREEN,
    IVORY,
    METAL_SHINE,
    NICKEL,
    RED,
    STEEL,
    row,
)
from linelens_sim.scenes.sprite import Sprite, tone


def usb_a(sprite: Sprite) -> None:
    """A flat shell with spring fingers, and a wide slot with a tongue."""
    metal, tongue = sprite.paint(STEEL, NICKEL), sprite.paint(IVORY, (30, 90, 200), (70, 70, 74))
    width, mouth = sprite.rng.uniform(68, 80), sprite.rng.uniform(20, 27)
    for x in row(4, width * 0.7):
        sprite.rod(x, -42, 4, 16, metal, upright=True)
    sprite.block(0, -24, width + 14, 9, tone(metal, 0.85), METAL_SHINE)
    sprite.block(0, 5, width, 88, metal, METAL_SHINE)
    lip = 49 - mouth
    sprite.line([(0, -38), (0, -28), (4, -25), (0, -22), (0, lip)], 0.5, tone(metal, 0.5))
    finger = sprite.rng.uniform(26, 40)
    for x in row(2, width * 0.95):
        sprite.rect(x, lip - 7 - finger / 2, 14, finger, tone(BLACK, 0.8))
        sprite.block(x, lip - 11 - finger / 2, 7, finger, tone(metal, 1.05), METAL_SHINE)
    sprite.block(0, lip + mouth / 2, width + 5, mouth + 2, tone(metal, 0.9), METAL_SHINE)
    sprite.rect(0, lip + mouth / 2, width - 4, mouth - 5, CAVITY)
    sprite.block(0, lip + mouth * 0.4, width - 14, mouth * 0.3, tongue)
    for x in row(4, width * 0.7):
        sprite.rect(x, lip + mouth * 0.58, 5, 2, GOLD)


def usb_b(sprite: Sprite) -> None:
    """A tall shell, and a mouth with two cut corners around a square post."""
    metal, plastic = sprite.paint(STEEL, NICKEL), sprite.paint(IVORY, IVORY, (88, 88, 92))
    width, face = sprite.rng.uniform(62, 74), sprite.rng.uniform(54, 64)
    top, middle = 100 - face, 50 - face / 2
    for side in (-1, 1):
        sprite.rod(side * width / 2, -30, 14, 7, metal)
    sprite.block(0, top / 2 - 50, width, top, metal, METAL_SHINE)
    sprite.line([(-width / 2 + 1, -42), (width / 2 - 1, -42)], 0.6, tone(metal, 0.55))
    sprite.block(0, top * 0.6 - 50, width * 0.3, top * 0.3, tone(metal, 0.9), METAL_SHINE)
    sprite.block(0, middle, width, face, tone(metal, 0.85), METAL_SHINE)
    sprite.block(0, middle, width - 6, face - 6, tone(plastic, 0.9))
    x, y, cut = width * 0.37, face * 0.36, width * 0.15
    half = [(x - cut, middle - y), (x, middle - y + cut), (x, middle + y)]
    sprite.polygon(half + [(-across, down) for across, down in reversed(half)], CAVITY)
    sprite.block(0, middle + 1, width * 0.42, face * 0.32, plastic)
    for across in row(2, width * 0.36):
        for down in (-1, 1):
            sprite.rect(across, middle + 1 + down * face * 0.16, 4, 2.5, GOLD)


def audio_jack(sprite: Sprite) -> None:
    """A 3.5 mm plug, or its socket."""
    sprite.pick(_audio_plug, _audio_socket)(sprite)


def _audio_plug(sprite: Sprite) -> None:
    metal, grip = sprite.paint(GOLD, STEEL), sprite.paint(BLACK, BLACK, STEEL, RED)
    girth = sprite.rng.uniform(19, 26)
    sprite.disc(-45, 0, 4.4, metal)
    sprite.rod(-42, 0, 7, 9, metal)
    sprite.rod(-36, 0, 6, 7, metal)
    sprite.rod(-20, 0, 28, 10, metal)
    for ring in range(sprite.pick(2, 3)):
        sprite.rod(-33 + 7.5 * ring, 0, 2.2, 10, BLACK)
    sprite.rod(-5, 0, 5, girth * 0.8, metal)
    sprite.rod(42, 0, 16, girth * 0.5, BLACK)
    for x in row(4, 14):
        sprite.rod(42 + x, 0, 2, girth * 0.62, tone(BLACK, 1.5))
    sprite.rod(16, 0, 38, girth, grip)
    for x in row(sprite.pick(2, 5), 14):
        sprite.rod(22 + x, 0, 1, girth, tone(grip, 0.55))


def _audio_socket(sprite: Sprite) -> None:
    metal, body = sprite.paint(STEEL, GOLD), sprite.paint(BLACK, BLACK, (110, 190, 90))
    girth = sprite.rng.uniform(36, 46)
    for x, side in ((-14, 1), (-14, -1), (16, 1), (38, -1), (38, 1))[: sprite.pick(3, 4, 5)]:
        sprite.block(x, side * (girth / 2 + 4), 8, 13, metal, METAL_SHINE)
    sprite.rod(-34, 0, 18, 30, sprite.pick(metal, tone(body, 1.4)))
    sprite.block(11, 0, 76, girth, body, 0.18)
    sprite.rod(11, 0, 72, girth * 0.5, tone(body, 1.3))
    sprite.dome(-36, 0, 14.5, metal)
    sprite.disc(-37, 0, 9, CAVITY)


def connector(sprite: Sprite) -> None:
    """A screw terminal, a pin header or a shrouded header."""
    sprite.pick(_screw_terminal, _pin_header, _shrouded_header)(sprite)


def _screw_terminal(sprite: Sprite) -> None:
    poles, body = (
        sprite.pick(3, 4, 5, 6),
        sprite.paint((58, 160, 92), (40, 104, 200), (226, 120, 36), GREEN),
    )
    pitch = 100 / poles
    sprite.block(0, 0, 100, pitch * 1.6, body)
    sprite.block(0, pitch * 0.52, 100, pitch * 0.56, tone(body, 0.75))
    for x in row(poles, 100):
        y, (dx, dy) = -pitch * 0.25, sprite.rng.normal(size=2)
        slot = pitch * 0.26 / (dx * dx + dy * dy) ** 0.5
        sprite.disc(x, y, pitch * 0.39, tone(body, 0.35))
        sprite.dome(x, y, pitch * 0.32, STEEL)
        sprite.line([(x - dx * slot, y - dy * slot), (x + dx * slot, y + dy * slot)], 1.4, BLACK)
        sprite.rect(x, pitch * 0.53, pitch * 0.6, pitch * 0.34, CAVITY)
        sprite.rect(x, pitch * 0.64, pitch * 0.5, pitch * 0.1, STEEL)


def _pin_header(sprite: Sprite) -> None:
    pins, metal = int(sprite.rng.integers(5, 11)), sprite.paint(GOLD, GOLD, STEEL)
    pitch, body = 100 / pins, sprite.paint(BLACK, BLACK, RED, BLUE)
    for x in row(pins, 100):
        sprite.rod(x, 0, pitch * 0.28, pitch * 4.2, metal, upright=True)
        sprite.block(x, pitch * 0.55, pitch, pitch, body)


def _shrouded_header(sprite: Sprite) -> None:
    pins, body = int(sprite.rng.integers(4, 9)), sprite.paint(IVORY, (214, 198, 160))
    depth = sprite.rng.uniform(28, 38)
    for x in row(pins, 84):
        sprite.rod(x, depth / 2 + 5, 3, 14, STEEL, upright=True)
    sprite.block(0, 0, 100, depth, body)
    sprite.block(0, 0, 91, depth - 9, tone(body, 0.62), 0.15)
    for x in row(2, 110):
        sprite.rect(x, 2.5 - depth / 2, 6, 5, tone(body, 0.55))
    for x in row(pins, 84):
        sprite.disc(x, 1, 3.6, tone(body, 0.3))
        sprite.block(x, 1, 3.6, 3.6, STEEL, METAL_SHINE)
