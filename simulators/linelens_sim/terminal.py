"""A scenario on a terminal, as it plays."""

from collections.abc import Callable

from rich.console import Console
from rich.live import Live

from linelens_sim.player import Watch
from linelens_sim.scorecard import Scorecard


def play_live(console: Console, play: Callable[[Watch], Scorecard]) -> Scorecard:
    with Live(console=console, auto_refresh=False, transient=True) as live:
        card = play(lambda so_far: live.update(so_far.table(), refresh=True))
    console.print(card.table())
    console.out("", *card.summary(), sep="\n", highlight=False)
    return card
