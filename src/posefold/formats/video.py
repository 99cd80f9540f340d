"""Frames from a video file or a live camera, as upright 8-bit sRGB with square pixels."""

import heapq
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from posefold.errors import InputError
from posefold.formats.files import check_file
from posefold.formats.hdr import HLG, PQ, srgb_from_hdr
from posefold.formats.live import Size, live_frames
from posefold.formats.live import is_device as is_device
from posefold.formats.network_camera import MAX_FRAME_PIXELS
from posefold.formats.orientation import orientation_of, turn_image
from posefold.formats.video_length import is_cut_short
from posefold.geometry import Array

if TYPE_CHECKING:
    from av import VideoFrame

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp"})
# Left out are FFmpeg's playlist formats, through which a file could name other files or addresses.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf,h264,hevc"
_REORDERED_FRAMES = 4

VideoSource = str | PathLike[str] | int


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index
    timestamp: float  # seconds since the first frame
    image: Array  # (height, width, 3) uint8 RGB, upright


class _Stream(NamedTuple):
    interval: float  # the nominal seconds between two frames
    pixel_aspect: float  # a stored pixel's width over its height


def is_video(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES and not Path(path).is_dir()


def read_frames(source: VideoSource, size: Size | None = None, stop: Event | None = None) -> Iterator[Frame]:
    """Yield every frame in order. Like a player, it goes on past damaged parts of a file.

    `size` and `stop` are for a camera; see `live_frames`.
    """
    if is_device(source):
        first = None
        for live in live_frames(str(source), size, stop):
            first = first or live.arrived
            yield Frame(live.number, live.arrived - first, live.image)
        return
    start, timestamp, orientation = 0.0, 0.0, 1
    for index, (frame, stated, stream) in enumerate(_in_time(_decoded(Path(str(source))))):
        if index:  # where the file's times are missing or start again, its frame rate stands in
            timestamp = stated - start if stated - start > timestamp else timestamp + stream.interval
        else:
            start, orientation = stated, _orientation(frame)
        yield Frame(index, timestamp, turn_image(_pixels(frame, stream.pixel_aspect), orientation))


def video_orientation(source: VideoSource) -> int:
    """Tell how `read_frames` turns the stored pixels; see `formats.orientation`."""
    if is_device(source):
        return 1
    with closing(_decoded(Path(str(source)))) as frames:
        return _orientation(next(frames)[0])


def _orientation(frame: "VideoFrame") -> int:
    """Read the display matrix, which moves (x, y) to (a x + c y, b x + d y) and so may mirror as well as turn."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return orientation_of(True, c < 0, b < 0) if abs(b) > abs(a) else orientation_of(False, a < 0, d < 0)


def _pixels(frame: "VideoFrame", pixel_aspect: float) -> Array:
    """Give the pixels as a player shows them, which keeps the height."""
    width = round(frame.width * pixel_aspect)
    if frame.color_trc in (HLG, PQ):
        return srgb_from_hdr(frame.to_ndarray(width=width, format="rgb48le"), frame.color_trc)
    return frame.to_ndarray(width=width, format="rgb24")


def _in_time(frames: Iterator[tuple["VideoFrame", _Stream]]) -> Iterator[tuple["VideoFrame", float, _Stream]]:
    """Add each frame's time. Video that was copied out of an AVI has its frames in order but their times shuffled."""
    waiting: deque[tuple[VideoFrame, _Stream]] = deque()
    times: list[float] = []

    def release(keep: int) -> Iterator[tuple["VideoFrame", float, _Stream]]:
        while len(waiting) > keep:
            frame, stream = waiting.popleft()
            yield frame, heapq.heappop(times), stream

    try:
        for frame, stream in frames:
            waiting.append((frame, stream))
            heapq.heappush(times, frame.time or 0.0)
            yield from release(_REORDERED_FRAMES)
    except InputError:
        yield from release(0)
        raise
    yield from release(0)


def _decoded(path: Path) -> Generator[tuple["VideoFrame", _Stream], None, None]:
    """There is at least one frame."""
    import av

    check_file(path)
    count = 0
    try:
        limits = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
        with av.open(str(path.absolute()), options=limits) as container:
            for stream in container.streams.video[:1]:
                aspect = float(stream.sample_aspect_ratio or 1)
                width, height = round(stream.codec_context.width * max(aspect, 1)), stream.codec_context.height
                if width * height > MAX_FRAME_PIXELS:
                    raise InputError(f"{path} is {width}x{height}, over the limit of 8192x8192; reduce it")
                interval, packets, reached = 1 / float(stream.guessed_rate or 30), 0, 0
                for packet in container.demux(stream):
                    packets, reached = (
                        packets + bool(packet.size),
                        max(reached, (packet.pts or 0) + (packet.duration or 0)),
                    )
                    with suppress(av.InvalidDataError):
                        for frame in packet.decode():
                            count += 1
                            yield frame, _Stream(interval, aspect)
                missing = ((stream.start_time or 0) + (stream.duration or 0) - reached) * (stream.time_base or 0)
                # A fragmented MP4 does not count its frames, but its index may give its duration.
                may_lack_frames = packets < stream.frames or (not stream.frames and "mov" in container.format.name)
                if is_cut_short(path) or (may_lack_frames and missing > max(0.25, 3 * interval)):
                    raise InputError(f"{path} is cut short after {count} frames; copy it again")
    except av.FFmpegError as error:
        where = f" after frame {count - 1}" if count else ""
        raise InputError(f"{path} cannot be decoded{where} ({error.strerror}); export it again as MP4") from None
    if not count:
        raise InputError(f"{path} holds no video frame that can be decoded; export it again as MP4")
