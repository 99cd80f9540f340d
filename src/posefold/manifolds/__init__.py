"""The published estimators, on arrays, in the style of scikit-learn."""

from posefold.manifolds.curves import Match, ViewLabels
from posefold.manifolds.eigenspace import ParametricEigenspace
from posefold.manifolds.gda import GeneralisedDiscriminantAnalysis
from posefold.manifolds.ilas import LocalAppearanceSpaces
from posefold.manifolds.information import mutual_information, normalised_variation
from posefold.manifolds.information_sampling import InformationSampling
from posefold.manifolds.lpp import LocalityPreservingProjection
from posefold.manifolds.pose_manifold import PoseManifold
from posefold.manifolds.rbf import RbfNetwork
from posefold.manifolds.whitening import Whitening

__all__ = [
    "GeneralisedDiscriminantAnalysis",
    "InformationSampling",
    "LocalAppearanceSpaces",
    "LocalityPreservingProjection",
    "Match",
    "ParametricEigenspace",
    "PoseManifold",
    "RbfNetwork",
    "ViewLabels",
    "Whitening",
    "mutual_information",
    "normalised_variation",
]
