import numpy as np
import pytest

from posefold import Camera, Library
from posefold.formats.images import write_image
from posefold.formats.video_out import VideoWriter
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.synthetic.objects import labelled_bottle
from posefold.synthetic.scenes import render_scene

BELT = (30, 32, 36)


@pytest.fixture(scope="session")
def bottle_picture():
    """Gives the bottle as seen from an azimuth, on the belt's colour, 120 pixels high and 64 wide."""
    shape, camera, rng = labelled_bottle(), Camera(1100, 1100, 31.5, 59.5, 64, 120), np.random.default_rng(0)

    def picture(azimuth):
        pose = look_at(shape.centre, direction_from_angles(azimuth, 10), 2.0)
        return render_scene([(shape, pose)], camera, rng, BELT, noise=0)

    return picture


@pytest.fixture(scope="session")
def bottle_views(tmp_path_factory, bottle_picture):
    folder = tmp_path_factory.mktemp("views")
    for azimuth in range(0, 360, 15):
        write_image(folder / f"{azimuth}.png", np.pad(bottle_picture(azimuth), [(0, 0), (28, 28), (0, 0)], "edge"))
    rows = [f"{azimuth}.png,bottle,{azimuth}\n" for azimuth in range(0, 360, 15)]
    (folder / "views.csv").write_text("image,object,azimuth\n" + "".join(rows))
    return folder


@pytest.fixture(scope="session")
def belt(bottle_picture):
    """Gives a frame with a bottle at each (left edge, azimuth)."""
    rng = np.random.default_rng(0)

    def frame(*bottles, width=480):
        image = np.full((161, width + 200, 3), BELT, float)
        for left, azimuth in bottles:
            if -64 < left < width:
                image[20:140, 100 + left : 164 + left] = bottle_picture(azimuth)
        return np.clip(image[:, 100:-100] + rng.normal(0, 1.5, (161, width, 3)), 0, 255).astype(np.uint8)

    return frame


@pytest.fixture(scope="session")
def quick_library(tmp_path_factory, bottle_views):
    """The bottle, by the method that learns quickest. Its name would be markup on a page."""
    library = Library(tmp_path_factory.mktemp("quick") / "bottle.lib", method="eigenspace")
    library.learn(bottle_views, name="<b>bottle")
    return library.path


@pytest.fixture(scope="session")
def belt_video(tmp_path_factory, belt):
    """Twenty frames, 10 a second, of a bottle that moves 4 pixels a frame."""
    path = tmp_path_factory.mktemp("belt") / "belt.mp4"
    with VideoWriter(path, 240, 161) as video:
        for index in range(20):
            video.write(belt((20 + 4 * index, 15), width=240), index / 10)
    return path
