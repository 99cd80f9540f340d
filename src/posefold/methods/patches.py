"""The default method: pretrained patch features, matched against templates of a shape or against labelled views."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

from posefold.methods import views
from posefold.methods.protocol import Features, JointLocator, Locator
from posefold.methods.shapes.learn import learn_shape
from posefold.methods.shapes.locator import ShapeLocator
from posefold.records import Detection, KnownObject, Progress, Query


class PatchesOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    directions: int = Field(72, ge=12, le=500, description="directions from which a shape is drawn")
    rolls: int = Field(8, ge=3, le=24, description="turns in the image for each direction")


class Patches:
    Options: ClassVar[type[BaseModel]] = PatchesOptions
    joint: ClassVar[bool] = False
    version: ClassVar[int] = 6 + views.VERSION

    def __init__(self, options: BaseModel) -> None:
        assert isinstance(options, PatchesOptions)
        self._options = options

    def learn(self, objects: Sequence[KnownObject], progress: Progress) -> Features:
        (known,) = objects
        if known.shape is None:
            return views.learn_views(known, progress)
        return learn_shape(known, self._options.directions, self._options.rolls, progress)

    def locator(self, objects: Sequence[KnownObject], features: Sequence[Features]) -> Locator:
        locators: list[Locator] = []
        for kind, has_shape in ((ShapeLocator, True), (views.ViewLocator, False)):
            chosen = [index for index, known in enumerate(objects) if (known.shape is not None) == has_shape]
            if chosen:
                locators.append(kind([objects[index] for index in chosen], [features[index] for index in chosen]))
        return _Together(locators)


@dataclass(frozen=True)
class _Together:
    locators: list[Locator]

    def locate(self, query: Query) -> list[Detection]:
        return [detection for locator in self.locators for detection in locator.locate(query)]

    def locate_together(self, queries: Sequence[Query]) -> list[list[Detection]]:
        """Labelled views give no pose to share, so each image answers for them alone."""
        answers = [
            locator.locate_together(queries) if isinstance(locator, JointLocator) else map(locator.locate, queries)
            for locator in self.locators
        ]
        return [[detection for part in parts for detection in part] for parts in zip(*answers, strict=True)]
