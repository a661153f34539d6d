from linelens.stations.recipes.changeovers import REMEMBERED, Changeovers


def test_a_recipe_that_is_chosen_again_for_every_board_does_not_push_out_the_one_before():
    history = Changeovers(None, "coils")
    for tick in range(1, 3 * REMEMBERED):
        history.add(tick, "fans")
    assert [history.at(tick).recipe for tick in (0, 1, 100)] == ["coils", "fans", "fans"]


def test_a_time_before_all_that_is_remembered_has_no_recipe():
    history = Changeovers(None, "coils")
    for tick in range(1, 3 * REMEMBERED):
        history.add(tick, ["coils", "fans"][tick % 2])
    assert (history.at(5), history.at(3 * REMEMBERED - 1.5).recipe) == (None, "coils")
