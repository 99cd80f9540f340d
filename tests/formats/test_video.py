from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace

from posefold.errors import InputError
from posefold.formats.orientation import turn_image
from posefold.formats.video import is_device, read_frames, video_orientation

ROWS, COLUMNS = np.mgrid[:48, :64]
RGB = np.dstack([COLUMNS * 4, ROWS * 5, 255 - COLUMNS * 2]).astype(np.uint8)


def write_video(path, milliseconds, counter_clockwise=0, mirrored=False, codec="mpeg4", **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, width=64, height=48, time_base=Fraction(1, 1000), bit_rate=10**7)
        stream.set_display_rotation(counter_clockwise, hflip=mirrored)
        for moment in milliseconds:
            frame = av.VideoFrame.from_ndarray(np.roll(RGB, moment, axis=1), format="rgb24")
            frame.pts, frame.time_base = moment, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_a_tag_that_turns_or_mirrors_is_applied(tmp_path, quarters, mirrored):
    path = write_video(tmp_path / "phone.MOV", [0, 40], 90 * quarters, mirrored)
    expected = np.rot90(RGB, quarters)[:, :: -1 if mirrored else 1]
    assert np.abs(next(read_frames(path)).image.astype(int) - expected).mean() < 5
    assert (turn_image(RGB, video_orientation(path)) == expected).all()


def test_a_variable_frame_rate_keeps_its_times(tmp_path):
    frames = list(read_frames(write_video(tmp_path / "a.mp4", [0, 33, 200, 216, 700])))
    assert [frame.index for frame in frames] == [0, 1, 2, 3, 4]
    assert [frame.timestamp for frame in frames] == pytest.approx([0, 0.033, 0.2, 0.216, 0.7])


def test_anamorphic_pixels_become_square(tmp_path):
    squeezed = np.uint8(255) * (np.hypot(ROWS - 24, (COLUMNS - 32) * 1.5) < 18)
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(squeezed, format="gray")), *stream.encode()])
    disc = next(read_frames(tmp_path / "a.mp4")).image[..., 0] > 128
    assert disc.shape == (48, 96) and disc.any(axis=0).sum() == pytest.approx(disc.any(axis=1).sum(), abs=1)


def hlg_signal(nits):
    """BT.2100's inverse of a 1000-nit display, and then its camera curve."""
    scene = nits / 1000 * (nits @ [0.2627, 0.678, 0.0593] / 1000) ** (-0.2 / 1.2)
    return np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.178833 * np.log(np.abs(12 * scene - 0.284669)) + 0.559911)


def pq_signal(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)


@pytest.mark.parametrize(("transfer", "signal"), [(18, hlg_signal), (16, pq_signal)])
@pytest.mark.parametrize("colour", [(60, 160, 70), (200, 100, 50), (128, 128, 128)])
def test_hdr_shows_the_colours_of_ordinary_video(tmp_path, transfer, signal, colour):
    bt2020_from_bt709 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * bt2020_from_bt709 @ ((np.array(colour) / 255 + 0.055) / 1.055) ** 2.4
    frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 65535 * signal(nits)).astype(np.uint16), format="rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG)
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", width=64, height=48, pix_fmt="yuv420p10le")
        stream.codec_context.color_trc, stream.codec_context.colorspace = transfer, 1
        container.mux([*stream.encode(frame), *stream.encode()])
    assert next(read_frames(tmp_path / "a.mkv")).image[24, 32].tolist() == pytest.approx(colour, abs=5)


def test_a_fragmented_mp4_cut_between_fragments_is_known_by_its_index(tmp_path):
    path = write_video(tmp_path / "a.mp4", range(0, 2000, 40), movflags="frag_keyframe+empty_moov+dash+global_sidx")
    assert len(list(read_frames(path))) == 50
    content = path.read_bytes()
    path.write_bytes(content[: content.index(b"moof", len(content) // 2) - 4])
    with pytest.raises(InputError, match="cut short"):
        list(read_frames(path))


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {}), ("a.mkv", {"live": "1"}), ("a.avi", {}), ("a.mts", {})])
def test_a_trailer_or_an_unstated_length_is_no_cut(tmp_path, name, options):
    path = write_video(tmp_path / name, range(0, 2000, 40), **options)
    path.write_bytes(path.read_bytes() + b"a camera's own notes")
    assert len(list(read_frames(path))) == 50


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", {}),
        ("a.avi", {}),
        ("a.wmv", {"codec": "wmv2"}),
    ],
)
def test_a_file_that_was_cut_short_says_so_after_its_frames(tmp_path, name, options):
    path = write_video(tmp_path / name, range(0, 2000, 40), **options)
    assert len(list(read_frames(path))) == 50
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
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


def test_a_title_that_is_not_utf8_does_not_stop_a_video(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        container.metadata["title"] = "Geh?use"
        stream = container.add_stream("mpeg4", width=RGB.shape[1], height=RGB.shape[0])
        stream.metadata["handler_name"] = "Geh?use"
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(RGB, "rgb24")), *stream.encode()])
    assert path.read_bytes().count(b"Geh?use") == 2
    path.write_bytes(path.read_bytes().replace(b"Geh?use", "Gehäuse".encode("latin-1")))
    assert len(list(read_frames(path))) == 1
