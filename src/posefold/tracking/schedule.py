"""When to search a whole frame."""

from posefold.tracking.track import Track

# Frames between searches.
_AFTER_A_LOSS, _WITHOUT_SHAPES, _WHILE_EMPTY, _WHILE_CONTENT = 8, 10, 15, 30
_LOSS_MATTERS = 60  # frames
_MOST_IN_A_ROW = 3


class Schedule:
    """A search costs as much as a hundred tracked frames, so it is rationed. It counts frames, never the clock."""

    def __init__(self, has_shapes: bool) -> None:
        self._has_shapes = has_shapes  # without them a search is several times quicker
        self._since = _WHILE_CONTENT
        self._credit = _MOST_IN_A_ROW * _AFTER_A_LOSS

    def tick(self) -> None:
        self._since += 1
        self._credit = min(self._credit + 1, _MOST_IN_A_ROW * _AFTER_A_LOSS)

    def is_due(self, tracks: list[Track]) -> bool:
        """Searches in consecutive frames are what tells the speed of an object that no tracker could pick up."""
        losses = [track.missed for track in tracks if 0 < track.missed <= _LOSS_MATTERS]
        if losses:
            return self._credit >= _AFTER_A_LOSS and (min(losses) == 1 or self._since >= _AFTER_A_LOSS)
        if not self._has_shapes:
            return self._since >= _WITHOUT_SHAPES
        return self._since >= (_WHILE_CONTENT if any(not track.missed for track in tracks) else _WHILE_EMPTY)

    def spend(self) -> None:
        self._since, self._credit = 0, max(self._credit - _AFTER_A_LOSS, 0)
