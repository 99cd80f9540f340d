import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import posefold
from posefold.cli import main
from posefold.formats.images import write_image
from posefold.geometry import Camera, render
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.synthetic.objects import generated_object

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. A test that asks for it is skipped without it."""
    folder = os.environ.get("POSEFOLD_DATA")
    if not folder:
        pytest.skip("needs real data: set POSEFOLD_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def mesh_library(tmp_path_factory):
    """A library that knows `generated_object(0)` as "thing". All tests share it, so copy it before changing it."""
    library = posefold.Library(tmp_path_factory.mktemp("shared") / "things.lib")
    library.learn(generated_object(0), name="thing")
    return library


@pytest.fixture(scope="session")
def views_folder(tmp_path_factory):
    """Labelled views on black, named as in COIL-100: obj1 to obj3, every 30 degrees. Read-only."""
    folder = tmp_path_factory.mktemp("views")
    for number in (1, 2, 3):
        shape = generated_object(number)
        for azimuth in range(0, 360, 30):
            pose = look_at(shape.centre, direction_from_angles(azimuth, 25), 5 * shape.radius)
            write_image(folder / f"obj{number}__{azimuth}.png", render(shape, Camera.from_fov(30, 64, 64), pose).lit())
    return folder


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns its exit status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run
