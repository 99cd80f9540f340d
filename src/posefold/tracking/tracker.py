"""The public `Tracker`."""

import copy
import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from posefold.compute import parallel_map
from posefold.errors import InputError, UsageError
from posefold.formats.image_index import ImageName
from posefold.formats.images import ImageLike, read_photo
from posefold.formats.streams import NOMINAL_RATE
from posefold.geometry import Camera, Pose, Shape, crop
from posefold.geometry.viewpoints import look_at
from posefold.library import Library, LoadedLibrary
from posefold.library.depth_source import DepthLike, DepthSource
from posefold.library.options import CameraLike
from posefold.library.request import Request, TrackOptions, check_keywords
from posefold.library.world import as_pose
from posefold.methods.protocol import JointLocator
from posefold.records import DEFAULT_MIN_SCORE, Box, Detection
from posefold.tracking.align import settle
from posefold.tracking.edge_cache import EdgeCache
from posefold.tracking.schedule import Schedule
from posefold.tracking.search import BackgroundSearch, Findings
from posefold.tracking.shape_track import ShapeTrack
from posefold.tracking.track import Moment, Track
from posefold.tracking.view_track import ViewTrack

_REMEMBERED = 150  # frames for which a lost object keeps its id
_MOST_FACES = 40_000
_SAME_PLACE = 0.5  # the overlap of two boxes


class Tracker:
    """Follows a library's objects through the frames of one camera. It finds them by itself.

    Every frame gets the same answer on every run, and now and then waits for a search. With `live=True` searches
    run in a thread instead, so `update` never waits for one; call `close`, or use a `with` block, to end it.
    The options are those of `Library.locate`, without `box` and `most`; its `depth` is a folder.

    >>> tracker = Tracker(Library("parts.lib"), Camera.load("camera.yaml"))  # doctest: +SKIP
    >>> for found in tracker.update(frame):  # doctest: +SKIP
    ...     print(found.track_id, found.object, found.camera_from_object.translation)
    """

    def __init__(
        self,
        library: Library | LoadedLibrary | str | PathLike[str],
        camera: CameraLike | None = None,
        *,
        live: bool = False,
        **options: Unpack[TrackOptions],
    ) -> None:
        check_keywords(options, TrackOptions.__annotations__)
        self._frame_numbers = itertools.count()
        library = Library(library) if isinstance(library, str | PathLike) else library
        self._library = library.load() if isinstance(library, Library) else library
        request = Request.given(self._library.objects, camera, **options)
        self._library.check_usable(replace(request, depth_unit=None))  # `update` may bring the depth
        self._min_score, chosen = request.min_score, request.objects
        # A search must also find the tracks that are too weak to report.
        self.request = replace(request, min_score=min(request.min_score, DEFAULT_MIN_SCORE))
        asked = [known for name, known in self._library.objects.items() if chosen is None or name in chosen]
        self._shapes = {known.name: _light_enough(known.shape) for known in asked if known.shape}
        self._tracks: list[Track] = []
        self._ids = itertools.count(1)
        in_boxes = len(self._shapes) == len(asked) and isinstance(self._library.locator, JointLocator)
        self._schedule = Schedule(bool(self._shapes), in_boxes)
        self._background = BackgroundSearch() if live else None
        self._last: Moment | None = None
        if self._shapes:
            self._warm_up(next(iter(self._shapes.values())))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def camera(self) -> Camera | None:
        """The camera as it was fitted to the latest frame."""
        return self._last.query.camera if self._last else None

    def close(self) -> None:
        """Wait for a search that is still running."""
        if self._background:
            self._background.close()

    def update(
        self,
        frame: ImageLike,
        world_from_camera: Pose | ArrayLike | None = None,
        *,
        timestamp: float | None = None,
        name: ImageName | None = None,
        depth: DepthLike | DepthSource | None = None,
    ) -> list[Detection]:
        """The objects seen in the next frame, in the order of their `track_id`. A lost object is left out.

        `world_from_camera`, a `Pose` or a 4x4 matrix in metres, says where a moving camera is. The tracker then
        predicts in the world, and detections have `world_from_object`. `timestamp` is in seconds; the default is the
        clock for a live tracker, and even steps otherwise. `name` finds the frame in the tracker's `poses` and
        `depth`; the default is its path, or else its number from 0. `depth` is this frame's own, an array or a file.
        """
        number = next(self._frame_numbers)
        if name is None:
            name = frame if isinstance(frame, str | PathLike) else number
        moment = self._moment(frame, world_from_camera, timestamp, name, depth)
        if len(self._tracks) > 1:
            parallel_map(lambda track: track.follow(moment), self._tracks)
        elif self._tracks:
            self._tracks[0].follow(moment)
        if self._background and (findings := self._background.collect(moment)):
            self._merge(findings, moment)
        is_free = not self._background or self._background.is_idle
        if places := self._schedule.places(moment.query.image, self._tracks, is_free):
            copies = [copy.copy(track) for track in self._tracks if not track.missed]
            search = partial(self._search, moment, places, copies)
            if self._background:
                self._background.start(search)
            else:
                self._merge(search(), moment)
        self._forget(moment)
        seen = [track for track in self._tracks if not track.missed and track.score >= self._min_score]
        return [self._answer(track, moment) for track in seen]

    def _warm_up(self, shape: Shape) -> None:
        """Load the compiled loops, or on a first run compile them, before frames are waiting."""
        blank = crop.Photo(np.zeros((32, 32, 3), np.uint8), Camera.from_fov(60, 32, 32))
        settle(EdgeCache(shape), blank, look_at(shape.centre, np.ones(3), 5 * shape.radius), rounds=1)

    def _moment(
        self,
        frame: ImageLike,
        world_from_camera: Pose | ArrayLike | None,
        timestamp: float | None,
        name: ImageName,
        depth: DepthLike | DepthSource | None,
    ) -> Moment:
        photo, request = read_photo(frame), self.request
        # A copy, because drivers reuse their buffers and callers draw on their frames.
        photo = photo._replace(image=photo.image.copy())
        if request.world and world_from_camera is not None:
            raise UsageError("this tracker has its camera's poses already; leave world_from_camera out")
        if depth is not None:
            if request.depth:
                raise UsageError("this tracker has a folder of depth already; leave the frame's depth out")
            request = replace(request, depth=DepthSource.given(depth, request.depth_unit))
            self._library.check_usable(request)
        elif request.depth and self._last:
            request.depth.check_covers([], in_memory=2)
        place = None if world_from_camera is None else as_pose(world_from_camera)
        query = self._library.query(request, photo, name, place)
        last = self._last
        if timestamp is None:
            timestamp = time.monotonic() if self._background else last.timestamp + 1 / NOMINAL_RATE if last else 0.0
        if not math.isfinite(timestamp) or (last and timestamp < last.timestamp):
            raise UsageError(f"the timestamp {timestamp:g} does not follow the last frame's; give seconds that rise")
        if last and (last.query.world_from_camera is None) != (query.world_from_camera is None):
            raise UsageError("world_from_camera came with some frames and not with others; give it with every frame")
        if last and last.query.image.shape != query.image.shape:
            sizes = ("{1}x{0}".format(*image.shape) for image in (query.image, last.query.image))
            raise InputError("a {} frame follows a {} one; track frames of one size".format(*sizes))
        self._last = Moment(query, timestamp, query.world_from_camera or Pose())
        return self._last

    def _search(self, moment: Moment, places: Sequence[Box | None], seen: list[Track]) -> Findings:
        """It may run in another thread, so `seen` holds copies of the tracks as they were in this moment."""
        detections: list[Detection] = []
        for place in places:
            answer = self._library.answer(replace(moment.query, box=place))
            detections += [found for found in answer if not any(_is_repeat(found, other) for other in detections)]
        findings = Findings([], {}, set(), set(), [])
        known = set()
        for track in seen:
            here = [found for found in detections if found.box.overlap(track.last.box) > _SAME_PLACE]
            same = [found for found in here if found.object == track.last.object]
            known |= {found for found in same if track.agrees_with(found)}
            if same:
                findings.confirmed[track.id] = max(found.score for found in same)
            elif any(
                not place or place.intersection(track.last.box).area > track.last.box.area / 2 for place in places
            ):
                (findings.contradicted if here else findings.overlooked).add(track.id)
        findings.new.extend(self._start(found, moment) for found in detections if found not in known)
        findings.footprints.extend(track.footprint for track in findings.new)
        return findings

    def _start(self, found: Detection, moment: Moment) -> Track:
        if found.camera_from_object is None:
            return ViewTrack(self._library, found, moment)
        return ShapeTrack(self._library.objects[found.object], self._shapes[found.object], found, moment)

    def _merge(self, findings: Findings, moment: Moment) -> None:
        """Each new track goes on from the nearest old one of its object, or else gets an id of its own."""
        self._schedule.found(findings.footprints)
        for track in self._tracks:
            track.overlooked += (track.id in findings.overlooked) + 2 * (track.id in findings.contradicted)
            if track.id in findings.confirmed:
                track.confirm(findings.confirmed[track.id])
        old, new = self._tracks, [track for track in findings.new if not track.missed]
        costs = np.reshape([_cost(earlier, later, moment) for later in new for earlier in old], (len(new), len(old)))
        assigned = zip(*linear_sum_assignment(costs), strict=True)
        pairs = {row: column for row, column in assigned if costs[row, column] < 1}
        for row, later in enumerate(new):
            if row not in pairs:
                later.id = next(self._ids)
                self._tracks.append(later)
            elif (earlier := old[pairs[row]]).missed or earlier.yields_to(later):
                later.id = earlier.id
                later.inherit(earlier, moment)
                self._tracks[pairs[row]] = later

    def _forget(self, moment: Moment) -> None:
        kept: list[Track] = []
        for track in self._tracks:
            if track.missed:
                gone = track.missed > _REMEMBERED or track.has_left(moment)
            else:
                gone = track.is_in_doubt or any(_are_twins(older, track, moment) for older in kept)
            if not gone:
                kept.append(track)
        self._tracks = kept

    def _answer(self, track: Track, moment: Moment) -> Detection:
        pose = track.last.camera_from_object
        world_from_object = moment.world_from_camera @ pose if pose and moment.query.world_from_camera else None
        return replace(track.last, score=track.score, track_id=track.id, world_from_object=world_from_object)


def _is_repeat(found: Detection, earlier: Detection) -> bool:
    """Whether the searches of two boxes have found one thing."""
    return found.object == earlier.object and found.box.overlap(earlier.box) > 0.8


def _light_enough(shape: Shape) -> Shape:
    return shape.simplified(_MOST_FACES) if len(shape.faces) > 2 * _MOST_FACES else shape


def _cost(earlier: Track, later: Track, moment: Moment) -> float:
    """Below 1 if they may be one thing. The longer an object was lost, the farther it may have gone."""
    if earlier.last.object != later.last.object:
        return 1.0
    if not earlier.missed:
        return min((1 - earlier.last.box.overlap(later.last.box)) / (1 - _SAME_PLACE), 1.0)
    return min(earlier.gap_to(later, moment) / (0.7 + 0.04 * earlier.missed), 1.0)


def _are_twins(older: Track, younger: Track, moment: Moment) -> bool:
    """Whether two tracks have come to follow one thing."""
    return not older.missed and _cost(older, younger, moment) < 0.6 and older.gap_to(younger, moment) < 0.1
