"""How the search spends the backbone's time, on scenes whose every place is scripted."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from posefold import Camera, Pose
from posefold.geometry.crop import Crop, Photo
from posefold.methods.shapes import search
from posefold.methods.shapes.comparer import SIZE
from posefold.methods.shapes.distances import Distances
from posefold.methods.shapes.hypothesis import Hypothesis
from posefold.methods.shapes.propose import Proposal
from posefold.synthetic.objects import l_bracket

CAMERA = Camera.from_fov(30, 1000, 1000)
PLACES = [np.array([x, y]) for x in range(25, 1000, 50) for y in range(25, 1000, 50)]
SPAN, RANGE = 40.0, 5.0


@dataclass(eq=False)
class Scripted:
    """Stands in for a `LearnedShape`, with {place: (the proposal's strength, its promise, its log odds)}."""

    script: dict
    looked_at: list = field(default_factory=list)
    examined: list = field(default_factory=list)
    shape = l_bracket()


class Look(NamedTuple):
    learned: Scripted
    proposal: Proposal
    promise: float


def place_of(proposal):
    return np.linalg.norm(PLACES - proposal.centre, axis=1).argmin()


def scripted_look(learned, photo, proposal):
    learned.looked_at.append(place := place_of(proposal))
    return Look(learned, proposal, learned.script[place][1])


def coloured(scripted):
    scripted.shape = replace(scripted.shape, colours=np.full((len(scripted.shape.vertices), 3), 90, np.uint8))
    return scripted


def scripted_examination(photo, look):
    look.learned.examined.append(place := place_of(look.proposal))
    position = RANGE * CAMERA.rays(look.proposal.centre)
    fit = type("Fit", (), {"camera_from_object": Pose(translation=position)})()
    crop = Crop.around(position, RANGE * SPAN / 2 / CAMERA.fx, SIZE)
    ranges, visibility = np.full((SIZE, SIZE), RANGE, np.float32), np.ones((SIZE, SIZE), np.float32)
    return Hypothesis(look.learned, fit, look.learned.script[place][2], None, crop, ranges, visibility, ranges == 0)


@pytest.fixture
def found(monkeypatch):
    monkeypatch.setattr(search, "first_look", scripted_look)
    monkeypatch.setattr(search, "examine", scripted_examination)

    def run(objects, most=None):
        places = [
            (one, Proposal(PLACES[place], SPAN, row[0], PLACES[place][None]))
            for one in objects
            for place, row in one.script.items()
        ]
        distances = Distances(Photo(np.zeros((1000, 1000, 3), np.uint8), CAMERA))
        proposer = SimpleNamespace(
            asked=objects, distances=distances, first_places=lambda: places, finer_places=lambda _: []
        )
        running = search.Search(proposer)
        running.run(most)
        return [one.learned for one in running.found]

    return run


def clutter(rng):
    places = rng.choice(np.arange(100, 400), 20, replace=False)
    return {place: (0.1 / (1 + rank) ** 0.5, rng.uniform(0, 0.14), -6) for rank, place in enumerate(places)}


def test_a_weakly_proposed_object_is_found_in_a_large_library_that_is_not_all_examined(found):
    rng = np.random.default_rng(0)
    there, absent = Scripted({0: (0.09, 0.6, 4)}), [Scripted(clutter(rng)) for _ in range(79)]
    assert found([*absent, there]) == [there]
    assert sum(len(one.examined) for one in absent) < 0.6 * len(absent)


def test_five_hundred_objects_get_far_fewer_looks_than_one_each(found):
    rng = np.random.default_rng(0)
    there, absent = Scripted({0: (0.3, 0.6, 4)}), [Scripted(clutter(rng)) for _ in range(499)]
    assert found([*absent, there]) == [there]
    assert sum(len(one.looked_at) for one in absent) < 200


def test_the_strong_places_of_absent_plain_meshes_do_not_crowd_out_a_coloured_ones(found):
    decoys = {place: (0.7 - place / 50, 0.01, -6) for place in range(10)}
    there = coloured(Scripted({30: (0.35, 0.01, -6), 31: (0.3, 0.7, 4)}))
    assert found([*(Scripted(dict(decoys)) for _ in range(40)), there]) == [there]


def test_every_copy_in_a_bin_is_found_with_a_large_library(found):
    rng = np.random.default_rng(0)
    copies = Scripted(clutter(rng) | {place: (rng.uniform(0.2, 0.4), 0.7, 4) for place in range(50)})
    assert found([copies, *(Scripted(clutter(rng)) for _ in range(79))]) == [copies] * 50


def test_thirty_objects_that_are_all_there_are_all_found(found):
    rng = np.random.default_rng(0)
    objects = [Scripted(clutter(rng) | {place: (0.3, rng.uniform(0.3, 0.9), 4)}) for place in range(30)]
    assert set(found(objects)) == set(objects)


def test_the_search_stops_early_when_few_are_wanted(found):
    copies = Scripted(dict.fromkeys(range(50), (0.3, 0.7, 4)))
    assert found([copies], most=1)
    assert len(copies.examined) <= 3


def test_of_two_objects_that_claim_one_place_the_better_is_found(found):
    worse, better = Scripted({0: (0.4, 0.9, 1)}), Scripted({0: (0.3, 0.6, 5)})
    assert found([worse, better]) == [better]


@pytest.mark.parametrize("is_plain", [True, False])
def test_a_plain_mesh_is_sought_further_down_its_proposals_than_a_coloured_one(found, is_plain):
    decoys = {place: (0.5 - place / 50, 0.01, -6) for place in range(15)}
    there, others = Scripted(decoys | {20: (0.06, 0.7, 4)}), [Scripted(dict(decoys)) for _ in range(7)]
    there = there if is_plain else coloured(there)
    assert found([there, *others]) == [there] * is_plain
    assert all(len(one.examined) <= 2 for one in others)
