"""The tuned numbers for a turntable."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PeriodSettings:
    """Differences between frames are mean squares: in grey levels, or as shares of that between unrelated frames."""

    least_frames: int = 8  # a turn; with fewer, no frame resembles the next
    least_checked: int = 24  # a turn; at wider steps, a square or a round object's part of a turn looks whole
    short_overlap: int = 3  # so few frames past the turn can come close by chance, and must match well
    most_photographs: int = 100  # fewer frames than this were taken one by one, and divide the turn evenly
    least_change: float = 0.5  # grey levels between unrelated frames; less is noise
    most_noise: float = 30.0  # grey levels; up to this, frames as unlike their neighbours as all others are noise
    repeat: float = 0.04  # frames that differ by a smaller share show the same side
    exact: float = 0.005  # and by this share, the very same, which a box's front and back do not
    blank: float = 0.004  # a side that changes less as it turns cannot show where the turn ends
    seam: float = 3.0  # times a turn's larger steps, from its last photograph to its first; the detail then decides
    widest_seam: float = 1.6  # steps from the last photograph to the first; more means that one is missing
    related: float = 0.5  # a first and a last frame that differ by more do not close a turn


@dataclass(frozen=True)
class WholeTurnSettings:
    fewest_views: int = 12  # with fewer, a point cannot be followed from one to the next
    side: int = 128  # pixels across the part of the frames that moves
    middles: int = 24  # frames around which the speed is measured
    reach: float = 0.055  # of the period, each way; a shorter path hardly bends, and on a longer one points are lost
    corners: int = 80
    window: int = 9  # pixels; a larger one slides on a surface that turns away
    return_pixels: float = 0.5  # by which a point that is followed there and back may miss its start
    least_move: float = 2.0  # pixels
    least_gap: float = 12.0  # pixels between two points that give a slope
    fewest_pairs: int = 6
    least_swing: float = 0.03  # points that slide along an outline do not swing at all, and tell nothing
    whole_swing: float = 0.45  # between a half turn's 0.25 and a whole one's 1, less what sliding takes off that
    swing_bias: float = 0.9  # sliding points make a turn seem about this much slower
    unlike_aspects: float = 1.8  # perspective makes opposite outlines differ, but by less than the outlines vary
    least_unlike: float = 0.08  # a smaller difference may come from the masks, or from a top that is off the axis


@dataclass(frozen=True)
class SeamSettings:
    margin: float = 0.06  # of the object's size, so that the flow sees its outline
    side: int = 128  # pixels across both
    border: int = 8  # pixels more, as the flow needs two of its patches each way
    finest: float = 1.0  # pixels of blur; finer detail is noise
    coarsest: float = 3.0  # and coarser is shading, which does not turn with the object
    window: float = 2.5  # pixels of blur, within which strong detail outweighs weak
    faint: float = 4.0  # squared grey levels; weaker detail counts for less
    rim: int = 2  # pixels within the outline that are left out, as the background slides past them
    missing_degrees: float = 15.0  # the gap that a seam is told from
    noise: float = 1.25  # times the usual step; the steps of a plain side vary so much
    unrelated: float = 0.25  # views of which so much differs are far apart, and not blank


@dataclass(frozen=True)
class FrameSettings:
    most_views: int = 72  # one every 5 degrees, between which flow gives the rest
    most_kept: int = 320  # frames in memory; past that, every second one is let go
    view_side: int = 800  # pixels, so that those frames fit in memory
    small_side: int = 96  # pixels; every frame is kept at this size, to find the period
    moving_values: int = 3000  # colour values that are compared between each pair of frames
    moving: float = 0.25  # of the largest change: a pixel that changes less belongs to the background
    graph_cut_side: int = 200  # pixels, as GrabCut is slow
    most_on_border: float = 0.2  # a mask that covers more of the border shows that the background is not uniform


PERIOD = PeriodSettings()
WHOLE_TURN = WholeTurnSettings()
SEAM = SeamSettings()
FRAMES = FrameSettings()
