"""Fit the regression of `posefold.methods.shapes.score`, and the three others that ship with it."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from training.candidates import RIGHT
from training.shipping import ship

NEAR_MISS = 2.5 * RIGHT, 1.3 * RIGHT  # up to which a pose is neither right nor wrong: of a scan, and of a plain mesh
LEAST_VISIBLE = 0.45  # a pose that rests on less of a copy is seldom right by more than luck
# Of a wrong pose against a miss. Plain meshes and hulls have less to tell one by. Coloured meshes meet look-alikes in
# every scene here and seldom elsewhere, so without this their scores are too low on photographs.
WRONG_COSTS = 0.8, 1.25, 1.25


def fit_score(scenes):
    rows = [candidate for scene in scenes for candidate in scene["candidates"]]
    cues, errors, is_unfair = (np.array([row[key] for row in rows]) for key in ("cues", "error", "is_unfair"))
    is_right = (errors < RIGHT) & np.array([row["visible"] > LEAST_VISIBLE for row in rows])
    is_clear_case = (errors < RIGHT) | ((errors > np.take(NEAR_MISS, cues[:, 1, -1].astype(int))) & ~is_unfair)
    cases = cues.reshape(len(cues), -1)[is_clear_case], is_right[is_clear_case]
    # A tighter prior keeps the weight off the patches' likeness, which is higher on renders than on photographs.
    weights = regression(*cases, variance=15).reshape(cues.shape[1:])
    accepted = is_clear_case & (np.tensordot(cues, weights) > 0)
    print(
        f"score: {len(rows)} candidates, {is_right.sum()} right; precision {100 * is_right[accepted].mean():.1f} and "
        f"recall {100 * accepted[is_right].mean():.1f}"
    )
    duels = np.array(
        [
            [*differences, np.vdot(right - wrong, weights)]
            for scene in scenes
            for differences, right, wrong in scene["duels"]
        ]
    )
    weights[:, -1] -= np.log(WRONG_COSTS)
    arrays = {
        "score": weights,
        "promise": regression(*zip(*(look for scene in scenes for look in scene["looks"]), strict=True)),
        "duel": regression_on_winners(duels),
        "mirror": regression_on_winners(duels[:, :-1]),  # a mirror image gets no score of its own
    }
    print(f"duels: {len(duels)}, of which {100 * np.mean(duels @ arrays['duel'] > 0):.1f}% are decided rightly")
    ship("score", arrays)
    return arrays


def regression(cues, outcomes, variance=100):
    return LogisticRegression(C=variance, fit_intercept=False, max_iter=1000).fit(cues, outcomes).coef_[0]


def regression_on_winners(cues):
    """Each row is the right one's cues less the wrong one's, so its negative is a loss."""
    return regression(np.vstack([cues, np.negative(cues)]), np.repeat([True, False], len(cues)))
