"""The tuned numbers of reconstruction, by the step that reads them. The limits on its input are in `pictures`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MotionSettings:
    longest_side: int = 1024  # pixels; keypoints are placed to a fraction of one
    keypoints: int = 2000  # the time to match a pair grows with their square
    contrast: float = 0.015  # lower than OpenCV's default, so that a plain table still gives some
    scouts: int = 350  # of the strongest keypoints are matched between all pairs, to tell which overlap
    partners: int = 7  # pictures that overlap most with each one are matched in full
    following: int = 2  # and so are the next ones in the source's order, however little they seem to share
    ratio: float = 0.85  # for Lowe's test


@dataclass(frozen=True)
class MaskSettings:
    """Odds are natural logarithms. Each kind of evidence is capped, so that no one kind can overrule the others."""

    patches_across_box: int = 6  # enough to tell a user's box from its surroundings
    most_patches: int = 1600  # of one photograph; the backbone's time grows faster than their number
    searched_photographs: int = 8  # vote on how far away the boxed object is
    support_views: int = 32  # give the keypoints in which the plane under the object is sought
    search_views: int = 16  # give the first solid, which need only be rough
    close_views: int = 24  # give the second; the backbone's time for both is most of what masks cost
    search_patches: int = 28  # across their cut-outs, which are wide because the object's size is unknown
    close_patches: int = 24  # across the tight cut-outs that follow
    margin: float = 1.4  # radii of the first solid that are kept, since it may lack thin parts
    close_margin: float = 1.2  # and of the second
    cutout_sides: tuple[int, int] = (224, 448)  # pixels; between these, a cut-out keeps the photographs' own scale
    place_axes: int = 16  # directions of the features that tell a patch's place in the image, and are removed
    most_examples: int = 5000  # of each class, which bounds the classifier's time
    ridge: float = 0.1  # on the classifier's weights, against its mean loss
    patch_rounds: int = 4  # of classifying and carving in turn; each lets the solid grow by about a patch
    patch_forgiven: float = 0.15  # the share of views that may deny a voxel, since patches are coarse
    support_odds: float = 5.0  # against a patch that moves wholly with the support
    patch_colour_odds: float = 4.0  # against a patch of the background's colour; a third as much speaks for one
    # Colour models and carving take turns. In each, a band this wide around the outline may be the object's or not.
    open_bands: tuple[float, ...] = (4.0, 4.0, 3.0, 2.0, 1.5)  # hundredths of a cut-out's side
    core_depth: float = 4.0  # in that unit; a rough outline is up to a patch too wide
    solid_depth: float = 2.0  # a hole in a mask that lies wholly deeper than this is filled
    shadowed: float = 0.2  # the share of the background beside an object that is taken to lie in its shadow
    intruding: float = 0.3  # the share of the pixels within the outline that may be background
    pixel_forgiven: float = 0.1  # less than for patches, since these masks are better
    colour_odds: float = 6.0  # colour decides at the pixel
    feature_odds: float = 2.0  # features spill over the edge, so they only break ties
    outline_odds: float = 1.5  # and so does the current outline


@dataclass(frozen=True)
class ScreenSettings:
    least_saturation: float = 0.2
    noise: float = 6.0  # grey levels of colour, below which a pixel has no hue
    degrees: float = 30.0  # of hue; the object's own colour is reflected onto the screen beside it
    faded: float = 0.35  # of the screen's saturation, for the same reason
    least_beside: float = 0.6  # of the background has the colour
    most_within: float = 0.35  # of the object, or it has that colour itself


@dataclass(frozen=True)
class AgreementSettings:
    outline_side: int = 128  # pixels; a wrong pose shows even at this size
    forgiven: float = 0.15  # the share of views that may deny a voxel, so that the wrong ones do not shape the solid
    least_explained: float = 0.9  # of a typical mask lies on the solid, or the poses are not the object's
    explained_margin: float = 0.05  # a view that falls this far below the typical one has a wrong pose
    least_shown: float = 0.85  # of the solid's outline is in the mask, or something is in the way
    other_colour: float = 0.12  # between two colours' shares of red, green and blue; light moves them by less
    most_recoloured: float = 0.4  # of what a view shows may have another colour than in the rest, or it is hidden
    fewest_matches: int = 10  # fewer can agree on an affine map by chance
    fewest_views: int = 6  # what the self-check leaves of the fewest photographs
    most_dropped: float = 1 / 3  # past this share of the views, the rest cannot be trusted either
    most_defied: float = 0.15  # only views with a clear pattern can be caught by it, so more are wrong than are caught


@dataclass(frozen=True)
class CarvingSettings:
    resolution: int = 112  # voxels along the longest side; time and memory grow with its cube
    forgiven: float = 0.06  # the share of views that may deny a voxel, so that one bad mask cuts no hole
    heeded: float = 0.45  # of what the last of those would cut; under a half, so that a thick part keeps its core
    shaved_voxels: float = 6.0  # the longest fin that this may take off
    kept_border: float = 0.15  # of the object's longer side: the background that a stored view keeps around it
    kept_pixels: int = 200_000  # of a stored view, which takes four bytes for each


@dataclass(frozen=True)
class TextureSettings:
    faces: int = 10_000  # alignment draws the shape many times for each image
    sides: tuple[int, int] = (128, 448)  # texels across the object; between these, the photographs' own scale is kept
    anchors: int = 12_000  # points of the surface, at most, for which photographs are chosen
    blended: int = 3  # photographs at one anchor
    facing_power: int = 4  # of the cosine at which a photograph sees the surface, in its weight
    least_facing: float = 0.15  # a more grazing look shows too little


@dataclass(frozen=True)
class ShadingSettings:
    """Greys and their changes are natural logarithms."""

    black: float = 10.0  # grey levels that are added, so that noise in the dark counts for little
    smoothed: int = 24  # neighbours over which a normal is averaged, since a carved surface has facets
    least_weight: float = 0.3  # with which some view must see a point, for it to tell the light
    ridge: float = 0.02
    pairs: int = 1500  # points, each of which is compared with four near it
    near_share: float = 0.04  # of the surface is near a point
    same_hue: float = 0.06  # between two colours' unit vectors
    spread: float = 0.15  # of the step between two points of one albedo, once the light is taken out
    kept_level: float = 0.9  # the quantile of the light at which the surface keeps its brightness
    most_change: float = 0.8


@dataclass(frozen=True)
class StereoSettings:
    side: int = 288  # pixels across a view, which puts about two on each voxel
    most_views: int = 32  # bounds the time; each is swept against four neighbours
    window: int = 7  # pixels; a larger one would round off the steps that stereo is there to find
    least_correlation: float = 0.7  # a weaker peak may be chance, and a wrong depth cuts into the object
    least_share: float = 0.15  # of a mask gets a depth, or the matches are only highlights and shadows
    hull_votes: float = 0.5  # the hull counts as half a view, so it stands wherever no depth was measured


MOTION = MotionSettings()
MASKING = MaskSettings()
SCREEN = ScreenSettings()
AGREEMENT = AgreementSettings()
CARVING = CarvingSettings()
TEXTURE = TextureSettings()
SHADING = ShadingSettings()
STEREO = StereoSettings()
