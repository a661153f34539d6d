"""A scenario on a terminal, as it plays."""

from rich.console import Console
from rich.live import Live

from linelens_sim.player import Player
from linelens_sim.scorecard import Scorecard


def play_live(console: Console, player: Player) -> Scorecard:
    waiting = "Finding the engine, and rendering frames."
    with Live(waiting, console=console, auto_refresh=False, transient=True) as live:
        card = player.play(lambda so_far: live.update(so_far.table(), refresh=True))
    console.print(card.table())
    console.out("", *card.summary(), sep="\n", highlight=False)
    return card
