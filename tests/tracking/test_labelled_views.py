import numpy as np
import pytest

from posefold import Library, Tracker


@pytest.fixture(scope="module")
def library(tmp_path_factory, bottle_views):
    library = Library(tmp_path_factory.mktemp("views") / "bottle.lib")
    library.learn(bottle_views)
    return library


def test_five_identical_bottles_give_five_stable_tracks(library, belt):
    tracker, orders = Tracker(library), set()
    for index in range(12):
        lefts, azimuths = 80 * np.arange(5) + 6 * index, [-40, -20, 0, 20, 4 * index]
        found = sorted(tracker.update(belt(*zip(lefts, azimuths, strict=True))), key=lambda one: one.box.x)
        orders.add(tuple(one.track_id for one in found))
        assert [one.box.centre[0] for one in found] == pytest.approx(lefts + 31.5, abs=3)
        assert [(one.view.azimuth + 180) % 360 - 180 for one in found] == pytest.approx(azimuths, abs=5)
    (order,) = orders
    assert sorted(order) == [1, 2, 3, 4, 5]


def test_the_next_bottle_on_the_belt_does_not_take_the_id_of_one_that_has_left(library, belt):
    tracker = Tracker(library)
    leaving = [tracker.update(belt((60 + 15 * index, 0), width=200)) for index in range(14)]
    assert leaving[0][0].track_id == 1 and leaving[-1] == []
    (found,) = [tracker.update(belt((110, 0), width=200)) for _ in range(16)][-1]
    assert found.track_id == 2
