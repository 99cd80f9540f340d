"""How far an aligned pose may be off."""

import numpy as np

from posefold.alignment.fit import Fit
from posefold.geometry import Array, Camera, Shape, Symmetry

_NEIGHBOURS = 8.0, 3.5  # edges that err together, and so count as one: of a scan, and of the part's own CAD
_SHARP = 0.3  # nats an edge; a fit with less evidence may have slid along its edges
_OUTLINE_PIXELS = 0.62, 0.14  # how far a whole outline is moved: by a scan's faults, and by blur and shade alone
_EXACT = 0.2, 0.5  # nats an inner edge, between which a plain mesh goes from being a scan to being the part's own CAD
_CALIBRATION = 0.002  # the relative error of a focal length and of a mesh's size


def pose_covariance(shape: Shape, symmetry: Symmetry, camera: Camera, fit: Fit, focal_doubt: float = 0.0) -> Array:
    """Give the covariance of a step for `Pose.nudged` about the centre. A turn that a symmetry hides is no error.

    `focal_doubt` is the relative deviation of a focal length that was not calibrated.
    """
    pose = fit.camera_from_object
    centre = pose.apply(shape.centre)
    distance = float(np.linalg.norm(centre))
    creases = fit.evidence(~fit.edges.on_outline) if shape.is_plain else 0.0
    information = fit.information / np.interp(creases, _EXACT, _NEIGHBOURS) + np.diag(
        np.repeat([0.5, distance], 3) ** -2.0
    )
    for axis in symmetry.axes:
        information[:3, :3] += 1e8 * np.outer(pose.rotation @ axis, pose.rotation @ axis)
    covariance = np.linalg.inv(information)

    outline_metres = np.interp(creases, _EXACT, _OUTLINE_PIXELS) * distance / camera.fx
    relative = outline_metres / (0.4 * shape.diameter)  # of a typical outline's radius
    covariance[:3, :3] += (2 * relative) ** 2 * np.eye(3)  # a tilt moves the outline less than a change of size
    covariance[3:, 3:] += outline_metres**2 * np.eye(3) + (relative**2 + _CALIBRATION**2) * np.outer(centre, centre)
    doubt = np.clip(np.exp(5 * (_SHARP - fit.evidence())), 1, 3)
    doubt /= max(fit.outline_seen, 0.2) ** 1.5  # the part that is not seen is a lever on every error
    covariance *= doubt**2
    covariance[5, 5] += (focal_doubt * centre[2]) ** 2
    if fit.anchored.any():
        covariance = np.linalg.solve(np.eye(6) + covariance @ fit.anchored, covariance)
        faults = (outline_metres - _OUTLINE_PIXELS[1] * distance / camera.fx) * np.interp(creases, _EXACT, (1, 0))
        covariance[3:, 3:] += (2 * faults) ** 2 * np.eye(3)  # a scan's faults mislead a depth image and a plane too
    return np.asarray(covariance)
