"""For an object learned from photographs: sharpen a pose on the pattern of those photographs themselves.

The nearest ones are warped through the shape into the query's view, so that small windows can be tracked between them.
Each tracked corner is triangulated from the photographs, which leaves the shape's own errors out of the pose.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from posefold.alignment.keypoints import Correspondences
from posefold.alignment.solver import Prior, centred, solve, step_rotation, uncentred
from posefold.capture.reconstruction.sight import Sight
from posefold.compute import parallel_map
from posefold.geometry import Array, Pose, Shape, render
from posefold.geometry.crop import Crop, Photo
from posefold.geometry.pose import step_between
from posefold.geometry.sampling import sample
from posefold.geometry.vectors import unit
from posefold.methods.protocol import Features
from posefold.methods.shapes.framing import frame_object
from posefold.methods.shapes.photo_keypoints import PhotoKeypoints
from posefold.methods.shapes.refine import refine
from posefold.methods.shapes.seen_surface import SeenSurface, seen_vertices

_NEAREST_VIEWS = 4
_LEAST_COSINE = np.cos(np.radians(50))
_SIZES = 96, 360
_WINDOW = 13
_FEWEST_CORNERS = 20
_LEAST_NOISE = 0.15  # pixels
_INDEPENDENT_CORNERS = 25  # the corners share the errors of a few photographs' poses, so more say little more
_SHAPE_WEIGHT = 0.01  # of the shape's surface in a triangulation, against one ray
_ROUNDS, _SETTLED = 3, 0.15  # warps, at most, until one brings the corners nearer by less than so many pixels
_LOOSE = 0.01  # of the edges' information, while the corners have their own say
_ROUGH = 0.2  # radians, and shares of the distance, by which a pose that is to be confirmed may be off
_IN_PLACE = 1.0  # pixels
_EVEN_SHARE, _ODDS_A_SHARE, _MOST_ODDS = 0.3, 12.0, 4.0  # of confirmed corners, and their log odds


class Sharpened(NamedTuple):
    camera_from_object: Pose
    covariance: Array  # of a step for `Pose.nudged` about the centre
    confirmed: float  # the share of the query's corners on the object that the photographs show in their place

    def log_odds(self, by_score: float = -np.inf) -> float:
        """Add the pattern's evidence to the score's, if any. Hardly a corner is confirmed by chance."""
        return min(max(by_score, -_ODDS_A_SHARE * _EVEN_SHARE) + _ODDS_A_SHARE * self.confirmed, _MOST_ODDS)


def learn_photographs(shape: Shape, sights: Sequence[Sight]) -> Features:
    """Derive what `PhotoFeatures` needs from the posed views of this shape."""
    own = {"range_factor": np.array([_range_factor(shape, sights)]), "seen_vertices": seen_vertices(shape, sights)}
    return own | PhotoKeypoints.of(sights).to_features()


def _range_factor(shape: Shape, sights: Sequence[Sight]) -> float:
    """True range over refined range, in the object's own photographs.

    Masks are drawn a little wide or tight, and a shape that is 2% too wide is placed 2% too far away.
    """

    def ratio(sight: Sight) -> float:
        true = sight.camera_from_object
        refined = refine(shape, Photo(sight.view.image, sight.camera), true).camera_from_object
        return float(np.linalg.norm(true.apply(shape.centre)) / np.linalg.norm(refined.apply(shape.centre)))

    ratios = parallel_map(ratio, sights[:: 1 + len(sights) // 25])
    return float(np.clip(ratios, *np.quantile(ratios, [0.1, 0.9])).mean())  # of so few, a median is less steady


class PhotoFeatures:
    def __init__(self, shape: Shape, sights: Sequence[Sight], features: Features) -> None:
        self._shape, self._sights, self._factor = shape, sights, float(features["range_factor"][0])
        self.surface = SeenSurface(shape, features["seen_vertices"].reshape(len(shape.vertices)))
        self.keypoints = PhotoKeypoints.from_features(features)

    def confirm(self, photo: Photo, rough: Pose) -> Sharpened:
        """Fit a pose to the pattern alone, from one that is within a few pixels."""
        distance = float(np.linalg.norm(rough.apply(self._shape.centre)))
        return self._fitted(photo, rough, np.diag(np.repeat([_ROUGH, _ROUGH * distance], 3) ** 2))

    def sharpen(self, photo: Photo, camera_from_object: Pose, covariance: Array) -> Sharpened:
        """From a pose that was aligned by its edges, and its covariance, to better ones."""
        shift = (self._factor - 1) * camera_from_object.apply(self._shape.centre)
        return self._fitted(photo, Pose(translation=shift) @ camera_from_object, covariance)

    def _fitted(self, photo: Photo, camera_from_object: Pose, covariance: Array) -> Sharpened:
        shape, best = self._shape, Sharpened(camera_from_object, covariance, 0.0)
        towards = unit(camera_from_object.inverse().translation - shape.centre)
        cosines = np.array([sight.direction for sight in self._sights]) @ towards
        nearest = [self._sights[at] for at in np.argsort(-cosines)[:_NEAREST_VIEWS] if cosines[at] > _LEAST_COSINE]
        for _ in range(_ROUNDS if nearest else 0):
            distance = float(np.linalg.norm(best.camera_from_object.apply(shape.centre)))
            size = int(np.clip(2.2 * shape.radius * photo.camera.fx / distance, *_SIZES))
            crop = frame_object(shape, best.camera_from_object, size)
            turn = step_rotation(crop.crop_from_camera.rotation)
            start, before = (
                centred(crop.crop_from_camera @ one, shape.centre) for one in (camera_from_object, best[0])
            )
            corners, tried = self._corners(photo, crop, best.camera_from_object, nearest)
            if not (
                fitted := _fit(corners, before, Prior(start, turn @ np.linalg.inv(covariance) @ turn.T), shape.radius)
            ):
                break
            errors = corners.errors(fitted[0])
            pose = crop.crop_from_camera.inverse() @ uncentred(fitted[0], shape.centre)
            confirmed = np.count_nonzero(errors < _IN_PLACE) / (tried + _FEWEST_CORNERS)
            best = Sharpened(pose, turn.T @ np.linalg.inv(fitted[1]) @ turn, float(confirmed))
            if np.median(corners.errors(before) - errors) < _SETTLED:
                break
        return best

    def _corners(
        self, photo: Photo, crop: Crop, camera_from_object: Pose, nearest: Sequence[Sight]
    ) -> tuple[Correspondences, int]:
        """Find points of the object and the pixels of the crop at which the query shows them, of how many corners."""
        shape = self._shape
        distance = float(np.linalg.norm(camera_from_object.apply(shape.centre)))
        rendering = render(shape, crop.camera, crop.crop_from_camera @ camera_from_object)
        # A window that overlaps the outline would follow the background.
        shown = rendering.mask & photo.covers(crop)
        within = cv2.erode(shown.astype(np.uint8), np.ones((_WINDOW // 2 + 1,) * 2, np.uint8))
        query = _evened(photo.cut(crop), shown)
        corners = cv2.goodFeaturesToTrack(query, 300, 0.03, _WINDOW / 2.5, mask=within, blockSize=5)
        if corners is None or len(corners) < _FEWEST_CORNERS:
            return Correspondences(np.empty((0, 3)), np.empty((0, 2)), crop.camera), 0
        corners = corners.reshape(-1, 2)
        rows, columns = np.nonzero(rendering.mask)
        surface = np.zeros((*query.shape, 3), np.float32)
        surface[rows, columns] = rendering.object_points(columns, rows) - shape.centre

        weights, sums = np.zeros((len(corners), 3, 3)), np.zeros((len(corners), 3))
        for sight in nearest:
            warped = _warped(sight, surface, shown, distance / crop.camera.fx)
            moved, found = _track(query, warped, corners)
            found &= sample(within, moved) > 0
            points = sample(surface, moved) + shape.centre
            along = unit(points - sight.position)
            across = ((1 + _SHAPE_WEIGHT) * np.eye(3) - along[:, :, None] * along[:, None, :]) * found[:, None, None]
            weights += across
            sums += np.einsum("nij,nj->ni", across, points)
        tracked = weights.any(axis=(1, 2))
        points = np.linalg.solve(weights[tracked], sums[tracked, :, None])[..., 0]
        weight = min(1, _INDEPENDENT_CORNERS / max(len(points), 1))
        return Correspondences(points - shape.centre, corners[tracked], crop.camera, weight), len(corners)


def _warped(sight: Sight, surface: Array, mask: Array, metres_per_pixel: float) -> Array:
    """Show a photograph at these points, which are given from the shape's centre."""
    finer = metres_per_pixel / sight.pixel_size
    image = cv2.GaussianBlur(sight.view.image, (0, 0), 0.45 * finer) if finer > 1.3 else sight.view.image
    pixels = np.zeros((*mask.shape, 2), np.float32)
    pixels[mask] = sight.project(surface[mask] + sight.shape.centre)
    shown = mask & (cv2.remap(sight.view.mask.astype(np.uint8), pixels, None, cv2.INTER_NEAREST) > 0)
    return _evened(cv2.remap(image, pixels, None, cv2.INTER_LINEAR), shown)


def _evened(image: Array, mask: Array) -> Array:
    """Grey levels with the local brightness and contrast taken out, as the light may differ. Flat off the mask."""
    grey, weights = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32), mask.astype(np.float32)
    total = cv2.GaussianBlur(weights, (0, 0), 4) + 1e-6
    detail = (grey - cv2.GaussianBlur(grey * weights, (0, 0), 4) / total) * weights
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 4) / total + 6**2)
    return np.asarray(np.clip(128 + 50 * detail / contrast, 0, 255), np.uint8)


def _track(query: Array, warped: Array, corners: Array) -> tuple[Array, Array]:
    """Where each corner lies in the warped photograph (Lucas and Kanade), and whether the two windows then agree."""
    moved, status, _ = cv2.calcOpticalFlowPyrLK(query, warped, corners, None, winSize=(_WINDOW, _WINDOW), maxLevel=2)
    offsets = np.moveaxis(np.indices((_WINDOW, _WINDOW)), 0, -1).reshape(-1, 2) - _WINDOW // 2
    windows = [
        sample(image, (at[:, None] + offsets).reshape(-1, 2)).reshape(len(at), -1).astype(np.float32)
        for image, at in ((query, corners), (warped, moved))
    ]
    first, second = (unit(window - window.mean(axis=1, keepdims=True)) for window in windows)
    return moved, (status.ravel() > 0) & (np.sum(first * second, axis=1) > 0.75)


def _fit(corners: Correspondences, start: Array, prior: Prior, radius: float) -> tuple[Array, Array] | None:
    """Give the centred pose and its information, or None if the corners are too few or agree on no pose."""
    if len(corners.points) < _FEWEST_CORNERS:
        return None
    poses, loose = start[None], Prior(prior.pose, _LOOSE * prior.information)
    for _ in range(10):
        noise = max(float(np.median(corners.errors(poses[0]))), _LEAST_NOISE)
        poses, informations = solve([corners, loose], poses, [noise], 1.0, radius)
    if noise > 0.03 * np.linalg.norm(corners.pixels.std(axis=0)):
        return None
    # The edges of a carved shape can be wrong in a way that their covariance does not show. So their pose counts the
    # less the more the corners contradict it, as it would under Student's distribution.
    origin = np.zeros(3)
    gap = step_between(uncentred(prior.pose, origin), uncentred(poses[0], origin), origin)
    surprise = gap @ np.linalg.solve(np.linalg.inv(prior.information) + np.linalg.inv(informations[0]), gap) / len(gap)
    weighed = Prior(prior.pose, prior.information / max(surprise, 1) ** 2)
    poses, informations = solve([corners, weighed], poses, [noise] * 3, 1.0, radius)
    return poses[0], informations[0]
