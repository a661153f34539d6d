"""Of many recipes, the workers hold only those that are in use."""

import time

from linelens.stations.recipes import changeovers, loaded
from support.rig import Broker, Rig

RECIPES = '[stations.a]\nrecipe = "p0"\nrecipes.p9.preload = true\n' + "".join(
    f'recipes.p{n}.inspections.kind.inspector = "probe"\n' for n in range(10)
)


def held(rig):
    while not rig.stations.has_started():
        rig.inspect()
    rig.stations.tick(time.monotonic())
    return set(rig.stations.by_name["a"].loaded)


def test_a_recipe_is_held_from_its_first_use_until_it_has_long_been_idle(tmp_path, monkeypatch):
    monkeypatch.setattr(loaded, "_LINGER_S", 0)
    rig = Rig(tmp_path, RECIPES, Broker(), lambda _: None)
    assert held(rig) == {"p0", "p9"}
    for name in ("p3", "p4"):
        rig.stations.by_name["a"].choose(name)
    assert held(rig) == {"p0", "p3", "p4", "p9"}
    rig.settle()
    rig.kill()

    rig = Rig(tmp_path, RECIPES, Broker(), lambda _: None)
    assert held(rig) == {"p0", "p3", "p4", "p9"}
    monkeypatch.setattr(changeovers, "_LATELY_S", 0)
    assert held(rig) == {"p4", "p9"}
    rig.kill()
