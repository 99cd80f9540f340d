import numpy as np
import pytest
from PIL import Image
from scipy.signal import correlate

from posefold.capture.reconstruction.kept_views import kept_view
from posefold.capture.reconstruction.posed import read_shots
from posefold.capture.reconstruction.shots import Sphere, cut_out
from posefold.display import pen
from posefold.display.sheet import contact_sheet
from posefold.formats.posed import PosedFile
from posefold.geometry import Camera, Pose, render
from posefold.records import KnownObject, View, no_progress
from posefold.synthetic.objects import generated_object

RED, GREEN, BLUE = (250, 0, 0), (0, 250, 0), (0, 0, 250)


def places(sheet, colour):
    """The x and y of each pixel of this colour."""
    return np.argwhere((sheet == colour).all(axis=2))[:, ::-1]


def likeness(strip, text):
    """The best normalised correlation of the strip's ink with this text, written alone."""
    card = np.full((26, 320, 3), 255, np.uint8)
    pen.write(card, text, (2, 13), 14, (0, 0, 0))
    ink, wanted = 255.0 - strip[..., 0], 255.0 - card[..., 0]
    return correlate(ink, wanted).max() / np.linalg.norm(ink) / np.linalg.norm(wanted)


def test_each_photograph_stands_over_its_file_name():
    names = {RED: "IMG_0412.jpg", GREEN: "a/very/long/way/down/to/IMG_0977.jpg", BLUE: None}
    captions = {RED: "IMG_0412.jpg", GREEN: "…own/to/IMG_0977.jpg", BLUE: "view 3"}
    mask = np.ones((40, 40), bool)
    views = tuple(View(np.full((40, 40, 3), colour, np.uint8), mask, name=name) for colour, name in names.items())
    sheet = contact_sheet(KnownObject("cup", views=views))
    for colour, caption in captions.items():
        (left, _), (right, bottom) = places(sheet, colour).min(axis=0), places(sheet, colour).max(axis=0)
        under = sheet[bottom + 4 : bottom + 30, left - 3 : right]
        assert [text for text in captions.values() if likeness(under, text) > 0.95] == [caption]


@pytest.mark.parametrize(("orientation", "quarters"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_a_photograph_that_is_stored_turned_is_shown_upright(tmp_path, orientation, quarters):
    upright = np.full((120, 120, 3), BLUE, np.uint8)
    upright[:60, :60], upright[:60, 60:] = RED, GREEN
    shape, camera, exif = generated_object(3), Camera.from_fov(30, 120, 120), Image.Exif()
    pose = Pose(np.eye(3), [0, 0, 5 * shape.radius] - shape.centre)
    exif[274] = orientation
    Image.fromarray(np.rot90(upright, quarters)).save(tmp_path / "a.png", exif=exif)
    Image.fromarray(255 * render(shape, camera, pose).mask.astype(np.uint8)).save(tmp_path / "mask.png")
    shot = read_shots([PosedFile(tmp_path / "a.png", camera, pose, tmp_path / "mask.png")] * 8, None, no_progress)[0]
    (cutout,) = cut_out([shot], Sphere(shape.centre, 1.2 * shape.radius), 120, np.array([0, -1.0, 0]))
    sheet = contact_sheet(KnownObject("carton", views=(kept_view(shot, cutout, shape),)))
    red, green, blue = (places(sheet, colour) for colour in (RED, GREEN, BLUE))
    assert red[:, 0].max() < green[:, 0].min()
    assert max(red[:, 1].max(), green[:, 1].max()) < blue[:, 1].min()
