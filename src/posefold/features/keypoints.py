"""Keypoints, their matches, and the matches that one homography explains."""

from typing import Literal, NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from posefold.geometry import Array
from posefold.geometry.vectors import unit

Detector = Literal["sift", "orb"]

_MOST_KEYPOINTS = 1200
_RANSAC_TOLERANCE = 0.06  # half sides; loose, since the parallax that a homography cannot explain tells the turn


class Keypoints(NamedTuple):
    positions: Array  # (n, 2)
    descriptors: Array  # (n, d) float32, of unit length

    def where(self, kept: Array) -> "Keypoints":
        return Keypoints(self.positions[kept], self.descriptors[kept])


def find_keypoints(image: Array, finder: "cv2.Feature2D", region: Array | None = None, most: int = 0) -> Keypoints:
    """Find keypoints in an RGB image, in pixels. With `most`, keep that many of the strongest."""
    mask = None if region is None else region.astype(np.uint8)
    found, descriptors = finder.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), mask)
    if not found:
        descriptors = np.zeros((0, finder.descriptorSize()), np.uint8)
    # Both become vectors whose dot product ranks as their own distance does: Hamming's, and Hellinger's (RootSIFT).
    if finder.defaultNorm() == cv2.NORM_HAMMING:
        vectors = np.unpackbits(descriptors, axis=1) - np.float32(0.5)
    else:
        vectors = np.sqrt(descriptors, dtype=np.float32)
    keypoints = Keypoints(np.array([point.pt for point in found]).reshape(-1, 2), unit(vectors))
    return keypoints.where(np.argsort([-point.response for point in found])[:most]) if most else keypoints


def detect_keypoints(frame: Array, detector: Detector = "sift") -> Keypoints:
    """Find the keypoints of a square frame, placed from its middle in half sides."""
    # The thresholds are low, since a small object has few features to spare.
    if detector == "sift":
        finder = cv2.SIFT_create(_MOST_KEYPOINTS, contrastThreshold=0.01, sigma=1.2, enable_precise_upscale=True)
    else:
        finder = cv2.ORB_create(_MOST_KEYPOINTS, edgeThreshold=8, patchSize=21, fastThreshold=6)
    pixels, descriptors = find_keypoints(frame, finder)
    return Keypoints((2 * pixels + 1) / len(frame) - 1, descriptors)


def match_keypoints(
    learned: Keypoints, seen: Keypoints, reach: float | None = None, ratio: float = 0.85, unrelated: float = 0.6
) -> tuple[Array, Array]:
    """Give the indices of the pairs within `reach` that are each other's nearest and pass Lowe's `ratio` test.

    The squared distance `unrelated` stands in for a second best that is farther, or missing.
    """
    if not (len(learned.positions) and len(seen.positions)):
        return np.zeros(0, int), np.zeros(0, int)
    cosines = learned.descriptors @ seen.descriptors.T
    if reach is not None:
        cosines[cdist(learned.positions, seen.positions) > reach] = -np.inf
    pairs = np.arange(len(cosines)), cosines.argmax(axis=1)
    best, cosines[pairs] = cosines[pairs], -np.inf
    second, cosines[pairs] = cosines.max(axis=1), best
    rows = np.flatnonzero(np.maximum(2 - 2 * best, 0) < ratio**2 * np.minimum(2 - 2 * second, unrelated))
    rows = rows[cosines[:, pairs[1][rows]].argmax(axis=0) == rows]
    return rows, pairs[1][rows]


def homography_inliers(learned: Array, seen: Array) -> Array:
    """Tell which of these matched positions (n, 2) one homography explains, by RANSAC."""
    if len(learned) <= 4:
        return np.zeros(len(learned), bool)
    # OpenCV's tests for degenerate samples expect pixels.
    homography, inliers = cv2.findHomography(
        100 * learned, 100 * seen, cv2.RANSAC, 100 * _RANSAC_TOLERANCE, maxIters=300
    )
    return np.zeros(len(learned), bool) if homography is None else np.asarray(inliers.ravel() > 0)
