"""From masked views to a textured shape, with the views that go with it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.stats import trim_mean

from posefold.capture.reconstruction.hull import DEPTH, Solid, padded_bounds
from posefold.capture.reconstruction.settings import CARVING
from posefold.capture.reconstruction.shots import Cutout, grown, signed_distance
from posefold.capture.reconstruction.stereo import measure_depths, without_free_space
from posefold.capture.reconstruction.texture import textured
from posefold.geometry import Array, Plane, Pose, Shape
from posefold.records import KnownObject, View


def model_shape(views: Sequence[Cutout], bounds: Array, support: Plane | None) -> Shape:
    """Build the hull of the masks, less the space that stereo finds empty."""
    forgiven = round(CARVING.forgiven * len(views))
    rough = Solid.block(bounds, 48).above(support).carved(views, forgiven).main_part().surface()
    block = Solid.block(padded_bounds(rough, 0.1), CARVING.resolution)
    hull = block.above(support).carved(views, forgiven).main_part()
    if forgiven:
        hull = _shaved(hull, hull.carved(views, forgiven - 1))
    depths = measure_depths(views, hull.surface())
    solid = without_free_space(hull, depths).main_part() if depths else hull
    return _fitted_to_masks(solid, views).above(support).surface()


def _shaved(hull: Solid, stricter: Solid) -> Solid:
    """Heed the forgiven view a little. Among few views it is mostly right, and no neighbour carves in its place."""
    cut = np.float32(CARVING.heeded) * (hull.distances - stricter.distances)
    is_left = replace(hull, distances=hull.distances - cut).main_part().distances > 0
    # What would go that far from the rest is a thin part that one mask lacks.
    is_lost = (hull.distances > 0) & (distance_transform_edt(~is_left) > CARVING.shaved_voxels)
    if is_lost.any():
        cut *= distance_transform_edt(~is_lost) > CARVING.shaved_voxels + DEPTH
    return replace(hull, distances=hull.distances - cut).main_part()


def _fitted_to_masks(solid: Solid, views: Sequence[Cutout]) -> Solid:
    """Every error in a mask or a pose can only carve, which leaves the solid thin. A thin shape is located too near."""
    shape, gaps = solid.surface(), []
    for view in views[:: 1 + len(views) // 24]:
        outline = view.outline(shape)
        edge = outline & ~grown(outline, -1) & view.inside
        pixel = np.linalg.norm(view.position - shape.centre) / view.camera.fx
        gaps.append((signed_distance(view.mask)[edge] - 0.5) * pixel / solid.voxel)
    shortfall = trim_mean(np.concatenate(gaps), 0.2)
    return replace(solid, distances=solid.distances + np.float32(np.clip(shortfall, -1, 1.5)))


def known_object(name: str, shape: Shape, views: Sequence[View], object_from_world: Pose, scale: float) -> KnownObject:
    """Restate a world's shape and views in the object's frame, and paint it. `scale` is the world's unit in metres."""

    def restated(view: View) -> View:
        assert view.camera_from_object is not None
        pose = view.camera_from_object @ object_from_world.inverse()
        return replace(view, camera_from_object=Pose(pose.rotation, scale * pose.translation))

    kept = tuple(map(restated, views))
    return KnownObject(name, textured(Shape(scale * object_from_world.apply(shape.vertices), shape.faces), kept), kept)
