"""Local features of a square frame, and their matches under a homography."""

from typing import Literal, NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from posefold.geometry import Array

Detector = Literal["sift", "orb"]

_MOST_KEYPOINTS = 1200
_RATIO = 0.85
_UNRELATED = 0.6  # the squared distance that stands in for a second best where there is none
_RANSAC_TOLERANCE = 0.06  # half sides; loose, since the parallax that a homography cannot explain tells the turn


class Keypoints(NamedTuple):
    positions: Array  # (n, 2), from the middle of the frame, in half sides
    descriptors: Array  # (n, d) float32, of unit length

    def where(self, kept: Array) -> "Keypoints":
        return Keypoints(self.positions[kept], self.descriptors[kept])


def detect_keypoints(frame: Array, detector: Detector = "sift") -> Keypoints:
    """Of an RGB frame. The thresholds are low, since a small object has few features to spare."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    if detector == "sift":
        finder = cv2.SIFT_create(_MOST_KEYPOINTS, contrastThreshold=0.01, sigma=1.2, enable_precise_upscale=True)
    else:
        finder = cv2.ORB_create(_MOST_KEYPOINTS, edgeThreshold=8, patchSize=21, fastThreshold=6)
    found, descriptors = finder.detectAndCompute(grey, None)
    if not found:
        descriptors = np.zeros((0, finder.descriptorSize()), np.uint8)
    # Both become vectors whose dot product ranks as their own distance does: Hellinger's, and Hamming's.
    vectors = (
        np.sqrt(descriptors, dtype=np.float32)
        if detector == "sift"
        else np.unpackbits(descriptors, axis=1) - np.float32(0.5)
    )
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    pixels = np.array([point.pt for point in found]).reshape(-1, 2)
    return Keypoints((2 * pixels + 1) / len(frame) - 1, vectors)


def match_keypoints(learned: Keypoints, seen: Keypoints, reach: float | None = None) -> tuple[Array, Array]:
    """Indices of the pairs that are each other's nearest and pass Lowe's ratio test, among those within `reach`."""
    if not (len(learned.positions) and len(seen.positions)):
        return np.zeros(0, int), np.zeros(0, int)
    squares = np.maximum(2 - 2 * learned.descriptors @ seen.descriptors.T, 0)
    if reach is not None:
        squares[cdist(learned.positions, seen.positions) > reach] = np.inf
    rows, nearest = np.arange(len(squares)), squares.argmin(axis=1)
    best, mutual = squares[rows, nearest], squares.argmin(axis=0)[nearest] == rows
    squares[rows, nearest] = np.inf
    kept = mutual & (best < _RATIO**2 * np.minimum(squares.min(axis=1), _UNRELATED))
    return rows[kept], nearest[kept]


def homography_inliers(learned: Array, seen: Array) -> Array:
    """Which of these matched positions (n, 2) one homography explains, by RANSAC."""
    if len(learned) <= 4:
        return np.zeros(len(learned), bool)
    # OpenCV's tests for degenerate samples expect pixels.
    homography, inliers = cv2.findHomography(
        100 * learned, 100 * seen, cv2.RANSAC, 100 * _RANSAC_TOLERANCE, maxIters=300
    )
    return np.zeros(len(learned), bool) if homography is None else np.asarray(inliers.ravel() > 0)
