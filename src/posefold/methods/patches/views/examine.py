"""Decides what one region of an image holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posefold.geometry import Array
from posefold.methods.patches.views.angles import fitted_angles, weighted_angles
from posefold.methods.patches.views.describe import (
    CATEGORY_SIDE,
    GRID,
    SIDE,
    Look,
    describe,
    patch_colours,
    root_histogram,
)
from posefold.methods.patches.views.fit import Fit, Fitter
from posefold.methods.patches.views.model import ViewModel
from posefold.methods.patches.views.propose import Hint, Region
from posefold.methods.patches.views.resemble import Categories, nearest_views, patch_cosine, register, view_weights
from posefold.methods.patches.views.scene import Placement, Scene
from posefold.methods.patches.views.score import Cues, category_logit, instance_logit
from posefold.records import Box

_NEAR = 0.12  # squares this close look the same to the backbone
_RESEMBLING = 3
_SIZES = (1.0, 0.85, 1.18)
_WORTH_SWEEPING = 0.25  # evidence


@dataclass(frozen=True, eq=False)
class Candidate:
    model: ViewModel
    logit: float
    placement: Placement
    box: Box
    angles: tuple[float, float, float]  # azimuth, elevation, and the azimuth's standard deviation


class Examiner:
    """Works on one image, and remembers the squares that the backbone has seen."""

    def __init__(self, scene: Scene, models: Sequence[ViewModel], categories: Categories | None) -> None:
        self.scene = scene
        self._singles = [model for model in models if not model.is_category]
        self._kinds = [model for model in models if model.is_category]
        self._categories = categories
        self._looks: dict[int, list[tuple[Placement, Look]]] = {SIDE: [], CATEGORY_SIDE: []}

    def examine(self, region: Region) -> list[Candidate]:
        """The best single object and the best category, as far as either is asked for."""
        found = self._single_objects(region) if self._singles else []
        if self._kinds and (not region.suspects or any(model.is_category for model in region.suspects)):
            found.append(self._category(region))
        return found

    def _single_objects(self, region: Region) -> list[Candidate]:
        fits = [Fitter(self.scene, hint.model, hint.placement).settle(hint.views) for hint in region.hints]
        fits += [
            Fitter(self.scene, hint.model, hint.placement).settle(hint.views, _SIZES)
            for hint in self._resembling(region)
        ]
        fits.sort(key=lambda fit: -fit.evidence)
        best_of_each = list({fit.model: fit for fit in reversed(fits)}.values())[::-1]
        least = fits[0].evidence - 0.2
        # With wide gaps between its views, an object's pixels may agree with none of them.
        return [
            self._finished(fit, region, sweep=rank < 2 and fit.evidence > max(least, _WORTH_SWEEPING))
            for rank, fit in enumerate(best_of_each)
            if rank == 0 or (rank < 2 and fit.evidence > least) or (region.mask is not None and fit.model.is_sparse)
        ]

    def _resembling(self, region: Region) -> list[Hint]:
        placement, look = self._look(region.placement, SIDE)
        colours = self._colours(placement, region.mask)
        ranked = sorted(
            self._singles, key=lambda model: -(model.summaries @ look.summary + model.colours @ colours).max()
        )
        suspects = [model for model in region.suspects if not model.is_category]
        hinted = {hint.model for hint in region.hints} if region.mask is not None else set()
        models = [model for model in dict.fromkeys(suspects + ranked[: _RESEMBLING - bool(suspects)])]
        hints, cosines = [], []
        for model in models:
            views, cosine = nearest_views(model, look, 3)
            moved = (
                placement if region.mask is not None else self.scene.moved(placement, *register(model, views[0], look))
            )
            hints.append(Hint(model, tuple(views), moved))
            cosines.append(cosine)
        leader = hints[int(np.argmax(cosines))]
        if placement.distance(leader.placement) > 2 * _NEAR:
            hints.append(self._registered(leader.model, leader.placement))
        return hints

    def _registered(self, model: ViewModel, start: Placement) -> Hint:
        placement, look = self._look(start, SIDE)
        views, _ = nearest_views(model, look, 3)
        return Hint(model, tuple(views), self.scene.moved(placement, *register(model, views[0], look)))

    def _finished(self, fit: Fit, region: Region, *, sweep: bool) -> Candidate:
        model = fit.model
        fitter = Fitter(self.scene, model, fit.placement(self.scene))
        fit, rivals = fitter.sweep(fit) if sweep else fitter.polish(fit)
        placement = fit.placement(self.scene)
        box = self.scene.box(placement, model.outline(fit.view, fit.shares))
        outlined = (
            region.mask is not None
            and region.box is not None
            and region.box.overlap(box) > (0.4 if model.is_sparse else 0.8)
        )
        seen_at, look = self._look(region.placement if outlined else placement, SIDE)
        alpha = model.squares[fit.view, ..., 3] / np.float32(255)
        colours = self._colours(seen_at, region.mask) if outlined else self._histogram(placement, alpha)
        near = np.append(model.neighbours(fit.view), fit.view) if not model.is_sparse else np.arange(len(model.angles))
        cues = Cues(
            fit.evidence,
            float(fit.areas @ np.maximum(fit.windows - 1.5, 0)),
            float(fit.areas @ (1 / (1 + np.exp(-3 * (fit.windows - 0.3))))),
            nearest_views(model, look, 1, near)[1],
            float((model.summaries[near] @ look.summary).max()),
            float((model.colours[near] @ colours).max()),
        )
        if outlined and model.is_sparse:
            box = region.box
        return Candidate(model, instance_logit(model, cues), placement, box, fitted_angles(fit, rivals))

    def _category(self, region: Region) -> Candidate:
        assert self._categories is not None
        placement = region.placement
        if region.box is None:
            suspect = next((model for model in region.suspects if model.is_category), self._kinds[0])
            for _ in range(3):
                placement = self._registered(suspect, placement).placement
        placement, look = self._look(placement, CATEGORY_SIDE)
        model = self._categories.choose(look, self._kinds)
        sharp, broad = view_weights(model, look, 20), view_weights(model, look, 4)
        view = int(sharp.argmax())
        logit = category_logit(model, float((model.summaries @ look.summary).max()), patch_cosine(model, view, look))
        box = region.box or self.scene.box(placement, model.outline(view, np.zeros(0)))
        return Candidate(model, logit, placement, box, weighted_angles(model, sharp, broad))

    def _look(self, placement: Placement, side: int) -> tuple[Placement, Look]:
        """The look of this square, or of one nearly the same, and which square that is."""
        for known in self._looks[side]:
            if known[0].distance(placement) < _NEAR:
                return known
        self._looks[side].append((placement, describe(self.scene.cut(placement, side))))
        return self._looks[side][-1]

    def _colours(self, placement: Placement, mask: Array | None) -> Array:
        if mask is not None:
            return self._histogram(placement, Scene(mask, self.scene.camera).cut(placement, 8 * GRID) / np.float32(255))
        middle = np.hanning(8 * GRID).astype(np.float32)
        return self._histogram(placement, np.outer(middle, middle))

    def _histogram(self, placement: Placement, alpha: Array) -> Array:
        weights = alpha * self.scene.sees(placement, len(alpha))
        return root_histogram(patch_colours(self.scene.cut(placement, len(alpha)), GRID, GRID, weights).sum(axis=0))
