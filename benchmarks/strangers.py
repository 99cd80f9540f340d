"""How often a library of meshes reports something, at the default threshold, where none of its objects is."""

from benchmarks.harness import DATA, report
from benchmarks.libraries import lmo_library, ycb_library
from benchmarks.lmo_data import frames
from benchmarks.score_cases import is_for_fitting
from posefold import Library
from posefold.formats.video import read_frames
from posefold.records import DEFAULT_MIN_SCORE

MOST = 100  # images of a set


def run():
    library = Library(lmo_library()).load()
    temple = [*sorted(DATA.glob("temple/test/*/rgb/*")), *sorted(DATA.glob("temple/learn/images/*"))]
    count("LINEMOD library on temple", library, temple)
    for title, pattern in ("ETH-80", "eth-80/*/*.jpg"), ("COIL-100", "coil-100/*.jpg"):
        count(f"LINEMOD library on {title}", library, [p for p in sorted(DATA.glob(pattern)) if not is_for_fitting(p)])
    for video in "box.mp4", "cube/video.mp4":
        count(f"LINEMOD library on {video}", library, [frame.image for frame in read_frames(DATA / video)])
    library = Library(ycb_library()).load()
    count("YCB library on LINEMOD-Occluded, tuning frames", library, frames()[::2])
    count("YCB library on LINEMOD-Occluded, held-out frames", library, frames()[1::2])


def count(title, library, images):
    if len(images) > MOST:
        images = [images[(2 * index + 1) * len(images) // (2 * MOST)] for index in range(MOST)]
    best = [max((found.score for found in library.locate(image, fov=60, min_score=0)), default=0) for image in images]
    reported = sum(score >= DEFAULT_MIN_SCORE for score in best)
    report(title, images=len(best), reported_in=reported, highest_score=float(max(best)))
