"""One station's holding registers, whichever side keeps them."""

import os
import struct
from collections.abc import Callable, Sequence

from linelens.sdk import Handshake, Line, Outcome, Shown, failed_boards
from linelens_contracts import Disposition
from linelens_contracts.commands import ChangeRecipe
from linelens_plugins.adapters.modbus.memory import TriggerMemory
from linelens_plugins.adapters.modbus.reasons import OTHER, REASONS
from linelens_plugins.adapters.modbus.settings import ModbusSettings
from linelens_plugins.adapters.serving import Decisions

OUTPUTS = 58
FIRST_INPUT, INPUTS = 100, 42
# Counted from the first input.
_TRIGGER, _TAKEN, _RECIPE, _ASKED, _SERIAL = 0, 1, 2, 3, 10
_BOARD_WORDS = 8
_WORD = 0xFFFF


class Registers:
    def __init__(
        self, line: Line, station: str, settings: ModbusSettings, on_reply: Callable[[], object]
    ) -> None:
        self.handshake = Handshake(line, station, settings.hold_s, on_reply)
        self.inputs = [0] * INPUTS
        self._line = line
        self._recipes = settings.recipes
        self._reasons = REASONS | settings.reasons
        self._decisions = Decisions(line, station)
        self._memory = TriggerMemory(line, station)
        # A PLC that writes all its registers each cycle must not trigger again after a restart.
        self.inputs[_TRIGGER], self.inputs[_RECIPE], self._last = self._memory.numbers
        self._interrupted = True
        self._recipe_is_recalled = True
        self._answered = self._last_decided = 0

    def resume(self, inputs: Sequence[int]) -> None:
        """Take these as they are, since there is no telling how old a trigger in them is."""
        self.inputs, self._recipe_is_recalled = list(inputs), False
        if (number := inputs[_TRIGGER]) and number != self._last:
            self._memory.note_frame(number, "")
        self._last = number or self._last

    def write(self, offset: int, values: Sequence[int], sent_after: float | None = None) -> None:
        self._forget_an_old_recipe()
        before, written = list(self.inputs), range(offset, offset + len(values))
        self._recipe_is_recalled &= _RECIPE not in written
        self.inputs[offset : written.stop] = values
        number, taken, recipe = self.inputs[:3]
        newly_taken = taken != before[_TAKEN]
        is_new = number not in (0, before[_TRIGGER])
        if _TAKEN in written and taken == self._last and (newly_taken or self._show().result):
            self.handshake.take()
        if is_new:
            self._last, self._answered = number, 0
        if (number, recipe) != (before[_TRIGGER], before[_RECIPE]):
            self._memory.note_numbers(number, recipe, self._last)
        if is_new and newly_taken and taken == number:  # The PLC has given up on it already.
            self.handshake.take()
            self._memory.note_frame(number, "")
        elif is_new:
            self._memory.note_frame(number, self._trigger(str(number), sent_after))
        elif self._interrupted and _TRIGGER in written and number not in (0, taken):
            self.handshake.refuse("interrupted", f"trigger {number} is from before a restart")
        if recipe != before[_RECIPE] and not is_new:
            self._change_over(recipe)
        self._interrupted &= _TRIGGER not in written

    def outputs(self) -> list[int]:
        shown, words = self._show(), [0] * OUTPUTS
        ready = shown.ready and self.inputs[_RECIPE] in (0, *self._recipes)
        words[:5] = shown.beat & _WORD, int(ready), int(shown.busy), self._last, self._answered
        in_force = [number for number, name in self._recipes.items() if name == shown.recipe]
        words[9] = self.inputs[_RECIPE] if self.inputs[_RECIPE] in in_force else [*in_force, 0][0]
        if result := shown.result:
            words[5:9] = result.code, self._reasons.get(result.reason, OTHER), *_long(result.n)
            words[10:18] = _bits(failed_boards(result.outcome, shown.verdicts))
            words[30:42] = struct.unpack(">12H", result.reason.encode().ljust(24, b"\0"))
            words[42:50] = _bits(frozenset(each.board for each in result.panel if each.skipped))
        number = self.inputs[_ASKED] or self._last_decided
        if decision := self._decisions.on(self._memory.frame(number)):
            words[20:25] = number, decision.code, decision.revision & _WORD, *_long(decision.n)
            held = frozenset(it.board for it in decision.panel if it.outcome is not Outcome.PASS)
            words[50:58] = _bits(held if held or decision.outcome is Outcome.PASS else None)
        return words

    def hear(self, decision: Disposition) -> None:
        self._decisions.forget()
        label = decision.frame.removeprefix(f"{self._line.name}-").partition("-")[0]
        number = int(label) if label.isascii() and label.isdigit() and len(label) < 6 else 0
        if number and self._memory.frame(number) == decision.frame:
            self._last_decided = number

    def sync(self) -> None:
        self._forget_an_old_recipe()
        self._memory.sync()

    def close(self) -> None:
        self._memory.close()

    def _forget_an_old_recipe(self) -> None:
        """In a restored home, what is recalled of the register must not pass for the PLC's word."""
        state = self._line.stations.get(self.handshake.station)
        if self._recipe_is_recalled and state and state.recipe.endswith("?"):
            self.inputs[_RECIPE], self._recipe_is_recalled = 0, False
            self._memory.note_numbers(self.inputs[_TRIGGER], 0, self._last)

    def _show(self) -> Shown:
        if (shown := self.handshake.show()).result:
            self._answered = self._last
        return shown

    def _trigger(self, label: str, sent_after: float | None) -> str:
        words, number = self.inputs[_SERIAL:], self.inputs[_RECIPE]
        serial = struct.pack(f">{len(words)}H", *words).partition(b"\0")[0]
        if not serial.isascii():
            return self.handshake.refuse("bad-serial", f"{serial!r} is not ASCII", label)
        if number and number not in self._recipes:
            return self.handshake.refuse("unknown-recipe", f"`recipes` has no {number}", label)
        recipe = self._recipes.get(number)
        return self.handshake.trigger(
            label, sent_after, serial=serial.decode() or None, recipe=recipe
        )

    def _change_over(self, number: int) -> None:
        """Where that is not allowed, the next trigger brings the recipe with it."""
        if number in self._recipes and self._line.allows("recipe"):
            names = {"station": self.handshake.station, "recipe": self._recipes[number]}
            self._line.command(ChangeRecipe(id=os.urandom(8).hex(), command="recipe", **names))


def _long(number: int) -> tuple[int, int]:
    return number >> 16 & _WORD, number & _WORD


def _bits(boards: frozenset[int] | None) -> list[int]:
    """A board that has no bit must not look as if it had passed."""
    if boards is None or max(boards, default=0) > 16 * _BOARD_WORDS:
        return [_WORD] * _BOARD_WORDS
    mask = sum(1 << board - 1 for board in boards)
    return [mask >> 16 * word & _WORD for word in range(_BOARD_WORDS)]
