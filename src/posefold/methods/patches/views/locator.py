"""Looks in the cheap places first, and searches the whole image only if something there is left unexplained."""

from collections.abc import Iterator, Sequence

from scipy.special import expit

from posefold.methods.patches.views.angles import view_angles
from posefold.methods.patches.views.examine import Candidate, Examiner
from posefold.methods.patches.views.model import ViewModel
from posefold.methods.patches.views.propose import Region, framed_hints, plain_regions
from posefold.methods.patches.views.resemble import Categories
from posefold.methods.patches.views.scene import Placement, Scene
from posefold.methods.patches.views.search import search
from posefold.methods.protocol import Features
from posefold.records import Box, Detection, KnownObject, Query

_PATIENCE = 5  # places in a row that hold nothing, after which the search ends
_BOX_MARGIN = 0.15
_PATCHES_IN_A_BOX = 600
_LEAST_SIDE = 16


class ViewLocator:
    def __init__(self, objects: Sequence[KnownObject], features: Sequence[Features]) -> None:
        self._models = [ViewModel(known, own) for known, own in zip(objects, features, strict=True)]
        kinds = [model for model in self._models if model.is_category]
        self._categories = Categories(kinds) if kinds else None

    def locate(self, query: Query) -> list[Detection]:
        """Best first. A tight `query.box` around an upright object is the fast path: nothing is searched."""
        models = [model for model in self._models if query.objects is None or model.name in query.objects]
        whole = Box(0, 0, query.image.shape[1], query.image.shape[0])
        box = query.box and query.box.intersection(whole)
        if not models or min((box or whole)[2:]) < 2 or max((box or whole)[2:]) < _LEAST_SIDE:
            return []
        examiner = Examiner(Scene(query.image, query.camera), models, self._categories)
        found = _in_box(examiner, models, box, whole) if box else _anywhere(examiner, models, whole)
        return [
            Detection(
                one.model.name,
                float(expit(one.logit)),
                one.box,
                view_angles(one.model, one.angles, one.placement, query.camera),
            )
            for one in _distinct(found)
            if expit(one.logit) >= query.min_score
        ]


def _anywhere(examiner: Examiner, models: list[ViewModel], whole: Box) -> list[Candidate]:
    image = examiner.scene.image
    things = plain_regions(image, whole)
    regions = list(things or [])
    if hints := framed_hints(image, [model for model in models if not model.is_category]):
        same = [region for region in regions if region.placement.distance(hints[0].placement) < 0.3]
        if same:
            same[0].hints = hints
        else:
            regions.insert(0, Region(hints[0].placement, hints=hints))
    if things is None and any(model.is_category for model in models):
        regions.append(Region(Placement.around(whole), box=whole))
    found = [candidate for region in regions for candidate in examiner.examine(region)]
    if all(_explained(box, found) for box in ([region.box or whole for region in things] if things else [whole])):
        return found
    return [*found, *_searched(examiner, search(image, whole, models), found)]


def _in_box(examiner: Examiner, models: list[ViewModel], box: Box, whole: Box) -> list[Candidate]:
    image = examiner.scene.image
    found = examiner.examine(Region(Placement.around(box), box=box))
    if not _explained(box, found):
        margin = _BOX_MARGIN * max(box.width, box.height)
        around = Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin).intersection(
            whole
        )
        found += [candidate for region in plain_regions(image, around) or [] for candidate in examiner.examine(region)]
        found += _searched(examiner, search(image, around, models, _PATCHES_IN_A_BOX), found)
    return [one for one in found if one.box.intersection(box).area > 0.5 * min(one.box.area, box.area)]


def _searched(examiner: Examiner, regions: list[Region], earlier: list[Candidate]) -> list[Candidate]:
    found: list[Candidate] = []
    misses = 0
    for region in regions:
        if any(one.logit > 0 and _covers(one, region.placement) for one in earlier + found):
            continue
        candidates = examiner.examine(region)
        found += candidates
        misses = 0 if any(one.logit > 0 for one in candidates) else misses + 1
        if misses == _PATIENCE:
            break
    return found


def _covers(candidate: Candidate, placement: Placement) -> bool:
    x, y, width, height = candidate.box
    return (
        x <= placement.x < x + width
        and y <= placement.y < y + height
        and placement.radius < 1.6 * candidate.placement.radius
    )


def _explained(box: Box, found: list[Candidate]) -> bool:
    return any(one.logit > 0 and one.box.overlap(box) > 0.55 for one in found)


def _distinct(found: list[Candidate]) -> Iterator[Candidate]:
    """One region is one object."""
    kept: list[Box] = []
    for one in sorted(found, key=lambda one: -one.logit):
        if all(one.box.intersection(box).area < 0.6 * min(one.box.area, box.area) for box in kept):
            kept.append(one.box)
            yield one
