from fractions import Fraction

import av
import numpy as np
import pytest

from posefold.errors import InputError
from posefold.formats.orientation import turn_image
from posefold.formats.video import is_device, read_frames, video_orientation

ROWS, COLUMNS = np.mgrid[:48, :64]
RGB = np.dstack([COLUMNS * 4, ROWS * 5, 255 - COLUMNS * 2]).astype(np.uint8)


def write_video(path, milliseconds, counter_clockwise=0, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("mpeg4", width=64, height=48, time_base=Fraction(1, 1000), bit_rate=10**7)
        stream.set_display_rotation(counter_clockwise)
        for moment in milliseconds:
            frame = av.VideoFrame.from_ndarray(RGB, format="rgb24")
            frame.pts, frame.time_base = moment, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("quarters", range(4))
def test_a_rotation_tag_is_applied(tmp_path, quarters):
    path = write_video(tmp_path / "phone.MOV", [0, 40], 90 * quarters)
    expected = np.rot90(RGB, quarters)
    assert np.abs(next(read_frames(path)).image.astype(int) - expected).mean() < 5
    assert (turn_image(RGB, video_orientation(path)) == expected).all()


def test_a_variable_frame_rate_keeps_its_times(tmp_path):
    frames = list(read_frames(write_video(tmp_path / "a.mp4", [0, 33, 200, 216, 700])))
    assert [frame.index for frame in frames] == [0, 1, 2, 3, 4]
    assert [frame.timestamp for frame in frames] == pytest.approx([0, 0.033, 0.2, 0.216, 0.7])


def test_a_file_that_was_cut_short_says_so_after_its_frames(tmp_path):
    path = write_video(tmp_path / "a.mp4", range(0, 2000, 40), movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = []
    with pytest.raises(InputError, match="cut short"):
        frames.extend(read_frames(path))
    assert 5 < len(frames) < 50


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "private.mp4", [0, 40])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(InputError, match="cannot be decoded"):
        next(read_frames(tmp_path / "list.mp4"))


def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("posefold.formats.video.MAX_FRAME_PIXELS", 40 * 40)
    with pytest.raises(InputError, match=r"64x48.*over the limit"):
        next(read_frames(write_video(tmp_path / "a.mp4", [0, 40])))


def test_a_number_is_a_device_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert [is_device(source) for source in (1, "0", "1", "a.mp4")] == [True, True, False, False]


def test_damaged_slices_and_shuffled_times_lose_no_frame(data):
    times = [frame.timestamp for frame in read_frames(data / "box.mp4")]
    assert len(times) == 455 and np.diff(times[:-1]) == pytest.approx(1 / 29.97, abs=0.002)
