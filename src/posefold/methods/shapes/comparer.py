"""Draw a pose, and ask a small network where each drawn point really is, whether it shows, and whether all is right.

The network is the same for all objects. training/comparer describes it, and fits it on ray-traced scenes.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import cv2
import numpy as np
from scipy.special import expit

from posefold.alignment.keypoints import WeighedCorrespondences
from posefold.alignment.solver import Prior, centred, solve, uncentred
from posefold.compute import compiled
from posefold.features.runtime import Graph, open_graph
from posefold.geometry import Array, Pose, Rendering, render
from posefold.geometry.crop import Crop, Photo
from posefold.methods.shapes.framing import frame_object
from posefold.methods.shapes.learn import LearnedShape

SIZE, MARGIN = 128, 1.3
STRIDE = 4  # pixels between the points that it answers for
_CELLS = (slice(STRIDE // 2, None, STRIDE),) * 2
_NEIGHBOURS = 30  # points that err together, and so count as one
_SAY = 0.3  # of its information, beside the edges, which are more exact
_HIDDEN = 0.35  # the probability of showing, below which a cell's edges are not looked for
_SPREADS = 3.0, 3.0, 3.0, 3.0
_DAMPING = 0.5, 1.0  # radians and radii


@dataclass(frozen=True, eq=False)
class Comparison:
    learned: LearnedShape
    pose: Pose
    crop: Crop
    image: Array  # the crop of the photograph
    rendering: Rendering
    has_colour: Array  # (SIZE, SIZE) bool: where the drawing's colour is known
    hidden: Array  # (SIZE, SIZE) bool: beyond the image, or behind a found object or a sensed surface
    cells: Array  # (SIZE / STRIDE, the same, 6): the flow, the three numbers that whiten its error, and visibility
    right: float  # the log odds that the pose is right
    near: float  # the log odds that it is near enough to lead to the right one
    same_paint: float  # the log odds that the thing has the mesh's print, given that the pose is near

    @cached_property
    def visibility(self) -> Array:
        """The probability that the object shows in each cell, and 0 where it is not drawn."""
        return np.asarray(expit(self.cells[..., 5]) * self.is_drawn)

    @property
    def sureness(self) -> float:
        """The mean, over what shows, of the log of how closely it knows each point's place."""
        visibility = self.visibility
        return float(np.vdot(np.log(self.cells[..., 2] * self.cells[..., 4]), visibility) / (visibility.sum() + 1))

    @cached_property
    def shows(self) -> Array:
        """The visibility in all cells. One that the object barely touches takes its neighbours'."""
        cells = self.visibility, self.is_drawn.astype(np.float32)
        visible, drawn = (cv2.GaussianBlur(one, (3, 3), 0.5) + 1e-4 for one in cells)
        return np.asarray(visible / drawn)

    @property
    def occluder(self) -> tuple[Crop, Array]:
        """What hides the object, for `Photo.behind`."""
        is_covered = (cv2.resize(self.shows, (SIZE, SIZE)) < _HIDDEN) & self.rendering.mask
        return self.crop, cv2.dilate(is_covered.view(np.uint8), None) * np.float32(self.learned.shape.radius / 100)

    @property
    def is_drawn(self) -> Array:
        return np.asarray(self.rendering.mask[_CELLS])

    @cached_property
    def residuals(self) -> WeighedCorrespondences:
        """Tie the drawn points to where the network sees them, in the crop's camera."""
        camera, cells = self.crop.camera, self.cells[self.is_drawn].astype(float)
        pixels = STRIDE * np.argwhere(self.is_drawn)[:, ::-1] + STRIDE // 2
        points = self.rendering.object_points(*pixels.T) - self.learned.shape.centre
        whitening = np.insert(cells[:, 2:5], 2, 0, axis=1).reshape(-1, 2, 2)
        return WeighedCorrespondences(points, pixels + cells[:, :2] - camera.cx, whitening, camera.fx, 1 / _NEIGHBOURS)

    @cached_property
    def prior(self) -> Prior:
        """The pose that takes the drawn points there, with the say that it has beside the edges."""
        shape = self.learned.shape
        start = centred(self.rendering.camera_from_object, shape.centre)[None]
        poses, informations = solve([self.residuals], start, _SPREADS, _DAMPING[0], _DAMPING[1] * shape.radius)
        return Prior(poses[0], _SAY * informations[0]).seen_from(self.crop.crop_from_camera.inverse())

    @cached_property
    def moved(self) -> Pose:
        return uncentred(self.prior.pose, self.learned.shape.centre)

    @property
    def shift(self) -> float:
        """The most that this moves a point in the crop, in pixels."""
        points, crop = self.learned.shape.extreme_points, self.crop
        before, after = (
            crop.camera.project((crop.crop_from_camera @ one).apply(points)) for one in (self.pose, self.moved)
        )
        return float(np.linalg.norm(after - before, axis=1).max())


@cache
def load_comparer() -> Graph:
    return open_graph((files("posefold.fitted") / "comparer.onnx").read_bytes(), threads=1)


def compare(learned: LearnedShape, photo: Photo, camera_from_object: Pose, margin: float = MARGIN) -> Comparison:
    shape = learned.shape
    crop = frame_object(shape, camera_from_object, SIZE, margin)
    rendering = render(shape, crop.camera, crop.crop_from_camera @ camera_from_object)
    image, mask, inside = photo.cut(crop), rendering.mask, photo.covers(crop)
    distance = float(rendering.camera_from_object.apply(shape.centre)[2])
    # Beside the drawing, a sensor also sees the real object, which must not pass for its own occluder.
    beside = distance - 1.5 * shape.radius * (photo.depth is not None)
    hidden = photo.hides(crop, crop.ranges(np.where(mask, rendering.depth, beside)), shape.radius) | ~inside
    has_colour = mask & (not shape.is_plain)
    if learned.photographs:  # a side that none of them showed has no known colour
        has_colour &= ~learned.photographs.surface.unseen_in(rendering)
    seen = cv2.merge([cv2.copyTo(image, inside.view(np.uint8)), 255 * hidden.view(np.uint8)]) * np.float32(1 / 255)
    drawing = _drawing_layers(rendering.albedo, has_colour, rendering.normals, rendering.depth, distance, shape.radius)
    inputs = {"photo": seen, "drawing": drawing}
    cells, verdicts = load_comparer().run(None, inputs)
    return Comparison(
        learned, camera_from_object, crop, image, rendering, has_colour, hidden, cells, *map(float, verdicts)
    )


@compiled
def _drawing_layers(
    albedo: Array, has_colour: Array, normals: Array, depth: Array, distance: float, radius: float
) -> Array:
    """Give what the network is shown of a drawing: colour, where that is known, the mask, two of the normal, relief."""
    layers = np.zeros((SIZE, SIZE, 8), np.float32)
    for row in range(SIZE):
        for column in range(SIZE):
            if depth[row, column]:
                pixel, is_known = layers[row, column], has_colour[row, column]
                for channel in range(3):
                    pixel[channel] = is_known * albedo[row, column, channel] / 255
                pixel[3], pixel[4], pixel[5], pixel[6] = is_known, 1, normals[row, column, 0], normals[row, column, 1]
                pixel[7] = (depth[row, column] - distance) / radius
    return layers
