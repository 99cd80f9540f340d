"""How sure a detection is."""

from typing import NamedTuple

import numpy as np

from posefold.methods.patches.views.model import ViewModel


class Cues(NamedTuple):
    evidence: float
    strong: float
    agreeing: float
    patches: float
    summary: float
    colour: float


def instance_logit(model: ViewModel, cues: Cues) -> float:
    return float(np.dot(cues, [4, 2, 0, 6, 8, 8]) - 19)


def category_logit(model: ViewModel, summary: float, patches: float) -> float:
    return 15 * (summary - 0.55) + 5 * (patches - 0.7)
