"""From frame to frame: follow what a search has found, and search again now and then."""

from posefold.tracking.tracker import Tracker

__all__ = ["Tracker"]
