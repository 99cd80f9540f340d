"""The schedule of alignment for photographs: from a rough pose, coarse to fine, rendering anew in each round."""

from collections.abc import Sequence

import numpy as np

from posefold.alignment.depth import SurfacePoints, range_gap
from posefold.alignment.edges import find_edges
from posefold.alignment.fit import Fit, Observation, Pass, Window, fit_together
from posefold.alignment.lighting import fit_appearance
from posefold.alignment.plane import Contacts
from posefold.alignment.regions import belonging_in
from posefold.alignment.solver import Prior, Residuals
from posefold.geometry import Pose, Shape, render
from posefold.geometry.crop import Photo
from posefold.geometry.plane import rests_of
from posefold.geometry.vectors import unit
from posefold.methods.shapes.framing import frame_object

# Each round is a crop's size, and the search in it.
_ROUGH = 80, Pass(9, (5, 3, 1.5))
_FINE = (112, Pass(8, (3, 1.5, 1), 12)), (144, Pass(5, (1.5, 0.8), 6))
_NEAR = 160, Pass(3, (1.2, 0.8), edges=600)
_POLISH, _LAST = Pass(5, (1.5, 0.8, 0.6), 16, 400), Pass(4, (1.2, 0.7))  # in crops that follow the image's resolution
_WORTH_POLISHING = 0.2  # nats of evidence an edge
_MOST_GROWTH, _LARGEST = 2.4, 400  # of a crop from one round to the next, and its pixels across
_PLAIN_ZOOM = 1.5  # at the image's own resolution, the two edges of a step or a bevel are often drawn as one
_MARGIN = 1.3
_PLACING = 48  # pixels across the crop in which a pose is moved to the sensed depth


def refine(shape: Shape, photo: Photo, camera_from_object: Pose) -> Fit:
    return fine_fit(shape, photo, rough_fit(shape, photo, camera_from_object).camera_from_object)


def rough_fit(shape: Shape, photo: Photo, camera_from_object: Pose) -> Fit:
    """Align from up to about 25 degrees and a tenth of the object's size away, cheaply enough to try many poses."""
    return _one_round(shape, [photo], [_placed(shape, photo, camera_from_object)], *_ROUGH)[0]


def near_fit(shape: Shape, photo: Photo, camera_from_object: Pose) -> Fit:
    """Align from a few pixels away, in a crop that shows small holes."""
    return _one_round(shape, [photo], [camera_from_object], *_NEAR)[0]


def fine_fit(shape: Shape, photo: Photo, camera_from_object: Pose, prior: Prior | None = None) -> Fit:
    return fine_fit_together(shape, [photo], [camera_from_object], prior)[0]


def fine_fit_together(
    shape: Shape, photos: Sequence[Photo], poses: Sequence[Pose], prior: Prior | None = None
) -> list[Fit]:
    """Align one pose, given in each camera. Go on to the images' own resolution, if the fit is worth it.

    `prior` is the comparer's, in the first camera's axes. The comparer has then done the coarsest round's work.
    """
    for size, this in _FINE[1:] if prior else _FINE:
        fits = _one_round(shape, photos, poses, size, this, prior)
        poses = [fit.camera_from_object for fit in fits]
    finest = min(_finest_native(shape, photos, poses) * (_PLAIN_ZOOM if shape.is_plain else 1), _LARGEST)
    while finest > 1.15 * size and max(fit.evidence() for fit in fits) > _WORTH_POLISHING:
        size = int(min(finest, _MOST_GROWTH * size))
        fits = _one_round(shape, photos, [fit.camera_from_object for fit in fits], size, _POLISH, prior)
    return fits


def last_fit_together(shape: Shape, photos: Sequence[Photo], poses: Sequence[Pose]) -> list[Fit]:
    """Align in one fine round, which is all that a pose needs if every view has found it."""
    size = int(np.clip(_finest_native(shape, photos, poses), _FINE[1][0], _LARGEST))
    return _one_round(shape, photos, poses, size, _LAST)


def native_size(shape: Shape, photo: Photo, camera_from_object: Pose) -> int:
    """Give the size of the crop whose pixels are the photograph's."""
    return int(2 * photo.camera.fx / frame_object(shape, camera_from_object, 2, _MARGIN).camera.fx)


def _finest_native(shape: Shape, photos: Sequence[Photo], poses: Sequence[Pose]) -> int:
    return max(native_size(shape, photo, pose) for photo, pose in zip(photos, poses, strict=True))


def _placed(shape: Shape, photo: Photo, pose: Pose) -> Pose:
    """Take the distance from the plane or the depth image, since a rough pose's may be off by a tenth."""
    if photo.plane is not None:
        return rests_of(shape).laid_on(photo.plane, pose)
    if photo.depth is None:
        return pose
    crop = frame_object(shape, pose, _PLACING)
    rendered = crop.ranges(render(shape, crop.camera, crop.crop_from_camera @ pose).depth)
    shift = range_gap(rendered, photo.sensed_ranges(crop), shape.radius) * unit(pose.apply(shape.centre))
    return Pose.unchecked(pose.rotation, pose.translation + shift)


def _one_round(
    shape: Shape, photos: Sequence[Photo], poses: Sequence[Pose], size: int, this: Pass, prior: Prior | None = None
) -> list[Fit]:
    first, *rest = (_observe(shape, *view, size, this.edges) for view in zip(photos, poses, strict=True))
    if prior:
        first = first._replace(others=[*first.others, prior.seen_from(first.window.crop.crop_from_camera)])
    return fit_together(shape, [first, *rest], this)


def _observe(shape: Shape, photo: Photo, camera_from_object: Pose, size: int, edges: int) -> Observation:
    window = Window(photo, crop := frame_object(shape, camera_from_object, size, _MARGIN))
    rendering = render(shape, crop.camera, crop.crop_from_camera @ camera_from_object)
    shown = rendering.mask & ~photo.hides(crop, crop.ranges(rendering.depth), shape.radius)
    appearance = fit_appearance(rendering, window.image.astype(np.float32), shape.is_plain, shown)
    belonging = belonging_in(window.image, rendering.mask, appearance.agreement, size // 10)
    others: list[Residuals] = []
    if photo.depth is not None:
        others.append(SurfacePoints.of(shape, rendering, photo.sensed_ranges(crop)))
    if photo.plane is not None:
        others.append(Contacts.of(shape, photo.plane.moved(crop.crop_from_camera), rendering.camera_from_object))
    return Observation(window, find_edges(rendering, appearance.image, edges), belonging, camera_from_object, others)
