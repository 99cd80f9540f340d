"""The frames of a video, a folder or a camera, in one form."""

from collections.abc import Generator, Iterable
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import NamedTuple, TypeVar

from posefold.errors import InputError
from posefold.formats.images import Photo, image_files, read_photo
from posefold.formats.video import is_device, read_frames, video_orientation
from posefold.tracking.tracker import NOMINAL_RATE

Item = TypeVar("Item")


class StreamFrame(NamedTuple):
    image: str  # the file or the device
    frame: int | None  # None for an image of a folder
    timestamp: float
    photo: Photo | InputError  # an image that cannot be read does not end its folder


def read_stream(source: str) -> Generator[StreamFrame, None, None]:
    """Every frame of a file or a folder, and the newest one of a camera."""
    if not Path(source).is_dir():
        orientation, frames = video_orientation(source), read_frames(source)
        for frame in newest(frames) if is_device(source) else frames:
            yield StreamFrame(source, frame.index, frame.timestamp, Photo(frame.image, orientation))
        return
    if not (paths := image_files(source)):
        raise InputError(f"{source} holds no images; name a video, a folder of frames or a camera")
    for index, path in enumerate(paths):
        photo: Photo | InputError
        try:
            photo = read_photo(path)
        except InputError as error:
            photo = error
        yield StreamFrame(str(path), None, index / NOMINAL_RATE, photo)


def newest(items: Iterable[Item]) -> Generator[Item, None, None]:
    """Reads in a thread and drops what the caller was too late for, so that a slow caller never falls behind."""
    waiting: list[Item] = []
    news: SimpleQueue[Exception | bool] = SimpleQueue()  # true for an item, false for the end
    abandoned = Event()

    def read() -> None:
        try:
            for item in items:
                if abandoned.is_set():
                    break
                waiting[:] = [item]
                if news.empty():
                    news.put(True)
            news.put(False)
        except Exception as error:
            news.put(error)

    reader = Thread(target=read, name="frames", daemon=True)
    reader.start()
    try:
        while message := news.get():
            if isinstance(message, Exception):
                raise message
            if waiting:
                yield waiting.pop()
    finally:
        abandoned.set()
        reader.join(timeout=2)  # a camera that is still being read at exit can crash its driver
