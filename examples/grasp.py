"""Turn a taught grasp into the nearest equivalent one in the robot's frame, clear of the other objects.

    python examples/grasp.py parts.lib camera.yaml bench.mp4 bracket

It prints a JSON line for each frame: the gripper's goal, or null, and the obstacles for a motion planner.
The gripper's z is the direction in which it approaches, and its fingers close along x.
"""

import argparse
import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import posefold
from posefold import Pose, Shape, Symmetry
from posefold.formats.video import read_frames

# Replace these with your cell's: a camera 0.8 m above the table, and a gripper that waits beside it, both facing down.
DOWNWARDS = np.diag([1.0, -1.0, -1.0])
ROBOT_FROM_CAMERA = Pose(DOWNWARDS, np.array([0.5, 0.0, 0.8]))  # for a wrist camera, read it for every frame
ROBOT_FROM_GRIPPER = Pose(DOWNWARDS, np.array([0.3, 0.0, 0.5]))
APPROACH, GRIPPER_RADIUS = 0.15, 0.03  # metres: the straight last stretch, and the room that it needs


class Obstacle(NamedTuple):
    robot_from_box: Pose  # at the box's centre
    size: np.ndarray

    def distance_to(self, points: np.ndarray) -> float:
        outside = np.abs(self.robot_from_box.inverse().apply(points)) - self.size / 2
        return float(np.linalg.norm(np.maximum(outside, 0), axis=1).min())


def teach(robot_from_object: Pose, robot_from_gripper: Pose) -> Pose:
    """Jog the gripper to its grip on a tracked object, once, and keep this `object_from_gripper`."""
    return robot_from_object.inverse() @ robot_from_gripper


def obstacle(shape: Shape, robot_from_object: Pose) -> Obstacle:
    return Obstacle(robot_from_object @ Pose(translation=shape.centre), np.ptp(shape.bounds, axis=0))


def equivalent_grasps(robot_from_object: Pose, symmetry: Symmetry, object_from_gripper: Pose) -> list[Pose]:
    """The grasp under every symmetry of the object, in steps of 10 degrees about an axis, with either finger first."""
    motions = [Pose(), *symmetry.discrete]
    for axis in symmetry.axes[:2]:
        spins = [Pose(), *Symmetry.about(axis, 36, symmetry.origin).discrete]
        motions = [spin @ motion for spin in spins for motion in motions]
    fingers = Pose(), Pose(np.diag([-1.0, -1.0, 1.0]))
    return [robot_from_object @ motion @ object_from_gripper @ swap for motion in motions for swap in fingers]


def choose_grasp(grasps: Sequence[Pose], robot_from_gripper: Pose, obstacles: Sequence[Obstacle]) -> Pose | None:
    """Of those that do not come from below and whose approach is free, the one that turns the wrist least."""
    approach = np.outer(np.linspace(-APPROACH, 0, 16), [0, 0, 1])
    free = (
        grasp
        for grasp in grasps
        if grasp.rotation[2, 2] < 0.2
        and all(other.distance_to(grasp.apply(approach)) > GRIPPER_RADIUS for other in obstacles)
    )
    return min(free, key=robot_from_gripper.degrees_to, default=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("library", "camera", "video", "object"):
        parser.add_argument(name)
    arguments = parser.parse_args()

    library = posefold.Library(arguments.library)
    target, shapes = library.object(arguments.object), library.load().shapes
    if target.shape is None:
        parser.error(f"{target.name} was learned from labelled views, and has no 6DoF pose to grasp by")
    tracker = posefold.Tracker(library, posefold.Camera.load(arguments.camera), objects=shapes)
    object_from_gripper = None
    for frame in read_frames(arguments.video):
        found = tracker.update(frame.image, ROBOT_FROM_CAMERA, timestamp=frame.timestamp)
        wanted = next((one for one in found if one.object == target.name), None)
        obstacles = [obstacle(shapes[one.object], one.world_from_object) for one in found if one is not wanted]
        goal = None
        if wanted:
            if object_from_gripper is None:  # in place of jogging: a grip on its centre, from above
                jogged = Pose(DOWNWARDS, wanted.world_from_object.apply(target.shape.centre))
                object_from_gripper = teach(wanted.world_from_object, jogged)
            grasps = equivalent_grasps(wanted.world_from_object, target.symmetry, object_from_gripper)
            goal = choose_grasp(grasps, ROBOT_FROM_GRIPPER, obstacles)
        boxes = [{"robot_from_box": box.robot_from_box.matrix.tolist(), "size": box.size.tolist()} for box in obstacles]
        print(
            json.dumps({"frame": frame.index, "robot_from_gripper": goal and goal.matrix.tolist(), "obstacles": boxes})
        )


if __name__ == "__main__":
    main()
