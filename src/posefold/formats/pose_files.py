"""A pose for each image, from BOP's scene_camera.json, a COLMAP model, a transforms.json or a table."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from posefold.errors import InputError, UsageError
from posefold.formats import bop
from posefold.formats.colmap import model_of, read_model
from posefold.formats.image_index import ImageIndex
from posefold.formats.pose_table import read_pose_table
from posefold.formats.transforms import read_transforms_poses, transforms_of
from posefold.formats.units import METRES, parse_length
from posefold.geometry import Pose

_FARTHEST = 20.0  # metres from the origin; beyond it, poses with no stated unit are likelier in millimetres


class PoseFile(ImageIndex[Pose]):
    kind = "pose"


def read_poses(path: Path, rotation: str | None = None, units: str | None = None) -> PoseFile:
    """Read each image's `world_from_camera`, or a robot's `base_from_flange`, in metres.

    `rotation` is a table's convention. `units` is a unit, or the length of one, for a file that states none.
    """
    given = None if units is None else METRES.get(units.lower()) or parse_length(units)
    stated, has_scale = None, True
    if source := transforms_of(path):
        poses, has_scale = read_transforms_poses(source), False
    elif source := bop.scene_camera_of(path):
        poses, stated = bop.read_camera_poses(source), "mm"
    elif model := model_of(path):
        poses, has_scale = {name: pose.inverse() for name, _, pose in read_model(model)[1]}, False
    elif path.is_dir():
        raise InputError(f"{path} holds no poses; give a table, scene_camera.json, transforms.json or a COLMAP model")
    else:
        poses, stated, is_plain = read_pose_table(path, rotation)
        if not (stated or given or is_plain):
            raise UsageError(f"{path} states no unit of length; add --pose-units mm|m, or name its columns like x_mm")
    if not poses:
        raise InputError(f"{path} lists no poses; export it again")
    if stated and given and given != METRES[stated]:
        raise UsageError(f"{path} is in {stated}, not {units}; leave --pose-units out")
    if not (stated or given):
        _check_metres(path, poses.values(), has_scale)
    scale = METRES[stated] if stated else given or 1.0
    return PoseFile(path, {name: Pose(pose.rotation, scale * pose.translation) for name, pose in poses.items()})


def _check_metres(path: Path, poses: Iterable[Pose], has_scale: bool) -> None:
    if (distance := np.median([np.linalg.norm(pose.translation) for pose in poses])) > _FARTHEST:
        raise UsageError(
            f"in metres, the poses of {path} lie {distance:.0f} m out; say their unit with --pose-units mm|m"
        )
    if not has_scale:
        logging.getLogger(__name__).warning(
            "%s states no unit, and is read in metres; if it was never scaled, give its unit like --pose-units 137mm",
            path,
        )
