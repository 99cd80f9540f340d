"""Where the camera was, from a request's `pose`, `poses` and `hand_eye`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from posefold.errors import UsageError
from posefold.formats.hand_eye_file import HandEye, read_hand_eye
from posefold.formats.pose_files import PoseFile, read_poses
from posefold.formats.rotations import parse_convention
from posefold.geometry import Pose
from posefold.library.world import World
from posefold.serving.forms import Placed
from posefold.serving.uploads import Asked, Upload, for_each


def worlds_of(asked: Asked[Placed], names: Sequence[str]) -> list[World | None]:
    """Give each image a world that stands still, or None."""
    options, table, count = asked.options, asked.one("poses"), len(names)
    read = partial(read_poses, rotation=options.rotation, units=options.pose_units)
    poses: Sequence[Pose | None] = [None] * count
    if table and options.pose:
        raise UsageError("pose and poses both say where the camera was; give one of them")
    if table:
        listed = PoseFile(Path(table.name), table.read(read).values, alone=True)
        poses = [listed.find(name) for name in names]
        if len(set(map(listed.entry, names))) < count:
            raise UsageError(f"two images would get one pose of {table.name}; give each its own file name")
    elif options.pose:
        tables = (_as_table(pose, options.rotation) for pose in for_each(options.pose, "pose", count))
        poses = [own.read(read).find(0) for own in tables]
    elif options.pose_units is not None:
        raise UsageError("pose_units is the unit of a pose; add pose or poses")
    mounts: Sequence[HandEye | None] = [file.read(read_hand_eye) for file in asked.all("hand_eye")] or [None]
    pairs = zip(poses, for_each(mounts, "hand_eye", count, may_be_shared=True), strict=True)
    return [World.given(pose, mount, options.rotation) for pose, mount in pairs]


def places_each_view(asked: Asked[Placed]) -> bool:
    """Tell whether the views have poses of their own. One fixed camera's calibration gives them all the same."""
    mounts = asked.all("hand_eye")
    if len(mounts) == 1 and mounts[0].read(read_hand_eye).mount == "fixed":
        return False
    return bool(mounts or asked.options.pose or asked.all("poses"))


def _as_table(pose: str, rotation: str | None) -> Upload:
    """Put a header over the numbers, so that they get a table's conventions and its checks of units."""
    numbers = [number.strip() for number in pose.split(",")]
    if len(numbers) == 7:
        columns = "q1,q2,q3,q4" if rotation else "qx,qy,qz,qw"
    elif len(numbers) == 6:
        columns = "rx,ry,rz" if rotation and parse_convention(rotation) == "rotvec" else "a,b,c"
    if len(numbers) not in (6, 7) or any("\n" in number for number in numbers):
        raise UsageError(f"{pose!r:.80} is not a pose; give X,Y,Z,QX,QY,QZ,QW, or X,Y,Z and three angles")
    return Upload("pose", f"image,x,y,z,{columns}\n0,{','.join(numbers)}\n".encode())
