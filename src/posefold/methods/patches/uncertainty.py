"""How far a refined pose may be off."""

import numpy as np

from posefold.geometry import Array, Camera, Shape, Symmetry
from posefold.methods.patches.refine import Fit

_NEIGHBOURS = 8.0  # edges that err together, and so count as one
_OUTLINE_PIXELS = 0.55  # how far blur, shade and the mesh's own faults move a whole outline
_CALIBRATION = 0.002  # the relative error of a focal length and of a mesh's size


def pose_covariance(shape: Shape, symmetry: Symmetry, camera: Camera, fit: Fit) -> Array:
    """Of a step for `Pose.nudged` about the centre. A turn that the symmetry hides is no error, and is left out."""
    pose = fit.camera_from_object
    centre = pose.apply(shape.centre)
    distance = float(np.linalg.norm(centre))
    information = fit.information / _NEIGHBOURS + np.diag(np.repeat([0.5, distance], 3) ** -2.0)
    for axis in symmetry.axes:
        information[:3, :3] += 1e8 * np.outer(pose.rotation @ axis, pose.rotation @ axis)
    covariance = np.linalg.inv(information)

    outline_metres = _OUTLINE_PIXELS * distance / camera.fx
    relative = outline_metres / (0.4 * shape.diameter)  # of a typical outline's radius
    covariance[:3, :3] += relative**2 * np.eye(3)
    covariance[3:, 3:] += outline_metres**2 * np.eye(3) + (relative**2 + _CALIBRATION**2) * np.outer(centre, centre)
    return np.asarray(covariance)
