"""Where the camera was for each image, from what the user gave as `poses` and `hand_eye`."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from posefold.errors import UsageError
from posefold.formats.hand_eye_file import HandEye, read_hand_eye
from posefold.formats.image_index import ImageName
from posefold.formats.pose_files import PoseFile, read_poses
from posefold.formats.rotations import parse_convention
from posefold.formats.video import is_video
from posefold.geometry import Array, Pose

PoseSource = str | PathLike[str] | Pose | Array
"""A file, or one pose as a `Pose` or a 4x4 matrix."""


@dataclass(frozen=True, eq=False)
class World:
    """The camera rides on a carrier, which is a robot's flange or the camera itself."""

    world_from_carrier: PoseFile | Pose
    carrier_from_camera: Pose

    @classmethod
    def given(
        cls,
        poses: PoseSource | None,
        hand_eye: PoseSource | HandEye | None = None,
        rotation: str | None = None,
        pose_units: str | None = None,
    ) -> "World | None":
        """Read and check the options of these names. Give None if they describe no world."""
        if rotation is not None:
            parse_convention(rotation)
        if pose_units is not None and not isinstance(poses, str | PathLike):
            raise UsageError("--pose-units is the unit of a file of poses; add --poses FILE")
        if isinstance(hand_eye, str | PathLike):
            mount, camera = read_hand_eye(Path(hand_eye))
        elif isinstance(hand_eye, HandEye):
            mount, camera = hand_eye
        else:
            mount, camera = HandEye("wrist", Pose() if hand_eye is None else as_pose(hand_eye))
        if mount == "fixed":
            if poses is not None:
                logging.getLogger(__name__).info(
                    "the calibration is for a fixed camera, so the robot's poses are not used"
                )
            return cls(Pose(), camera)
        if poses is None:
            if hand_eye is not None:
                raise UsageError("a camera on the wrist needs the flange's pose for each image; add --poses FILE")
            return None
        is_file = isinstance(poses, str | PathLike)
        return cls(read_poses(Path(str(poses)), rotation, pose_units) if is_file else as_pose(poses), camera)

    @property
    def moves(self) -> bool:
        return isinstance(self.world_from_carrier, PoseFile)

    @property
    def fingerprint(self) -> str:
        """Give a digest that is equal for equal poses, wherever their files lie."""
        carrier = self.world_from_carrier
        poses = carrier.values if isinstance(carrier, PoseFile) else {"": carrier}
        rows = sorted(
            (name, (pose @ self.carrier_from_camera).matrix.round(9).tolist()) for name, pose in poses.items()
        )
        return hashlib.sha256(repr(rows).encode()).hexdigest()

    def world_from_sensor(self, image: ImageName | None) -> Pose:
        """Give the camera's pose, in the axes of the image as it is stored. An array of pixels has no name."""
        carrier = self.world_from_carrier
        if isinstance(carrier, PoseFile):
            carrier = carrier.find(image)
        return carrier @ self.carrier_from_camera

    def check_covers(self, paths: Sequence[str]) -> None:
        """Refuse images and videos that the poses cannot belong to, before any work."""
        if isinstance(self.world_from_carrier, PoseFile):
            if len(paths) > 1 and any(map(is_video, paths)):
                raise UsageError("a file of poses numbers the frames of one video; give each video in a run of its own")
            self.world_from_carrier.check_covers(path for path in paths if not is_video(path))


def as_pose(pose: object) -> Pose:
    return pose if isinstance(pose, Pose) else Pose.from_matrix(np.asarray(pose))
