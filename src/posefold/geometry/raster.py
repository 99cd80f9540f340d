"""A software rasteriser. Faces are two-sided, so open meshes and mixed winding render correctly."""

from dataclasses import dataclass

import numpy as np

from posefold.compute import compiled
from posefold.geometry.camera import Camera
from posefold.geometry.crop import Crop
from posefold.geometry.pose import Array, Pose
from posefold.geometry.shape import Shape

PLAIN_GREY = 170

_Index = int | np.uint32  # an unsigned one spares the compiled loops the check for a negative index


@dataclass(frozen=True)
class Light:
    """Blinn-Phong lighting. `direction` points towards the lamp, in camera axes."""

    direction: tuple[float, float, float] = (-0.3, -0.6, -0.75)
    ambient: float = 0.55
    diffuse: float = 0.5
    specular: float = 0.0
    shininess: float = 30.0


@dataclass(frozen=True, eq=False)
class Rendering:
    """What each pixel's centre sees. Every array is 0 off the object."""

    mask: Array  # (height, width) bool
    depth: Array  # (height, width) float32: z in metres
    normals: Array  # (height, width, 3) float32 in camera axes, facing the camera
    albedo: Array  # (height, width, 3) float32 RGB from 0 to 255, unlit
    camera: Camera
    camera_from_object: Pose

    def lit(self, light: Light | None = None) -> Array:
        """The (height, width, 3) uint8 image under a light."""
        light = light or Light()
        towards = np.array(light.direction) / np.linalg.norm(light.direction)
        halfway = towards - [0, 0, 1]
        halfway /= max(float(np.linalg.norm(halfway)), 1e-9)
        strengths = np.array([light.ambient, light.diffuse, light.specular, light.shininess], float)
        return _shade(self.mask, self.albedo, self.normals, towards, halfway, strengths)

    def object_points(self, columns: Array, rows: Array) -> Array:
        """The points (n, 3) of the object's frame that these whole pixels see."""
        rays = self.camera.rays(np.stack([columns, rows], axis=-1))
        return self.camera_from_object.inverse().apply(rays * (self.depth[rows, columns] / rays[..., 2])[..., None])


def render(shape: Shape, camera: Camera, camera_from_object: Pose) -> Rendering:
    """Render through any camera, lens distortion included."""
    vertices = _moved(shape.vertices, camera_from_object.rotation, camera_from_object.translation)
    centre = camera_from_object.apply(shape.centre)
    if camera.is_ideal:
        face_ids = _nearest_faces(vertices, shape.faces, camera.matrix, camera.width, camera.height)
    else:
        face_ids = _nearest_faces_through_lens(vertices, shape, camera, centre)
    mask = face_ids >= 0
    pixels = _covered(mask)
    rays = _pinhole_rays(pixels, camera.matrix) if camera.is_ideal else camera.rays(pixels)
    depth, normals, corners, weights = _intersect(vertices, shape.faces, face_ids, pixels, rays)
    if shape.texture is not None and shape.uv is not None:
        texture = shape.texture_for(float(np.linalg.norm(centre)) / camera.fx)
        colours = _look_up(texture, _blend(shape.uv, corners, weights))
    elif shape.colours is not None:
        colours = _blend(shape.colours, corners, weights)
    else:
        colours = np.full((len(pixels), 3), PLAIN_GREY, np.float32)
    albedo = _scattered(colours, pixels, camera.height, camera.width)
    return Rendering(mask, depth, normals, albedo, camera, camera_from_object)


def _nearest_faces_through_lens(vertices: Array, shape: Shape, camera: Camera, centre: Array) -> Array:
    """A lens bends the triangles' edges, so rasterise in a finer ideal camera and look each pixel's ray up there."""
    crop = Crop.holding(centre, shape.radius, camera, fineness=4, largest=3000)
    size = crop.camera.width
    ideal = _nearest_faces(crop.crop_from_camera.apply(vertices), shape.faces, crop.camera.matrix, size, size)
    face_ids = np.full((camera.height, camera.width), -1, np.int32)
    seen = np.argwhere(ideal[::2, ::2] >= 0)[:, ::-1] * 2
    if len(seen):
        outline = crop.source_pixels(camera, seen)
        limits = camera.width, camera.height
        left, top = np.clip(outline.min(axis=0) - 4, 0, limits).astype(int)
        right, bottom = np.clip(outline.max(axis=0) + 5, 0, limits).astype(int)
        grid = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1)
        where = np.rint(crop.camera.project(crop.crop_from_camera.apply(camera.rays(grid))))
        where = np.clip(where, -1, size).astype(int) + 1
        face_ids[top:bottom, left:right] = np.pad(ideal, 1, constant_values=-1)[where[..., 1], where[..., 0]]
    return face_ids


@compiled
def _covered(mask: Array) -> Array:
    """List the x and y of the mask's pixels."""
    pixels, count = np.empty((mask.size, 2), np.int32), 0
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            pixels[count, 0], pixels[count, 1] = column, row
            count += mask[row, column]
    return pixels[:count]


@compiled
def _pinhole_rays(pixels: Array, matrix: Array) -> Array:
    rays = np.empty((len(pixels), 3))
    for pixel in range(len(pixels)):
        rays[pixel, 2] = 1
        for axis in range(2):
            rays[pixel, axis] = (pixels[pixel, axis] - matrix[axis, 2]) / matrix[axis, axis]
    return rays


@compiled
def _scattered(colours: Array, pixels: Array, height: int, width: int) -> Array:
    image = np.zeros((height, width, 3), np.float32)
    for pixel in range(len(pixels)):
        for channel in range(3):
            image[pixels[pixel, 1], pixels[pixel, 0], channel] = colours[pixel, channel]
    return image


@compiled
def _moved(vertices: Array, rotation: Array, translation: Array) -> Array:
    moved = np.empty((len(vertices), 3))
    for index in range(len(vertices)):
        x, y, z = vertices[index, 0], vertices[index, 1], vertices[index, 2]
        for axis in range(3):
            moved[index, axis] = rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2] * z
            moved[index, axis] += translation[axis]
    return moved


@compiled
def _cross(points: Array, first: _Index, second: _Index) -> tuple[float, float, float]:
    return (
        points[first, 1] * points[second, 2] - points[first, 2] * points[second, 1],
        points[first, 2] * points[second, 0] - points[first, 0] * points[second, 2],
        points[first, 0] * points[second, 1] - points[first, 1] * points[second, 0],
    )


@compiled
def _nearest_faces(vertices: Array, faces: Array, matrix: Array, width: int, height: int) -> Array:
    """The z-buffer, with homogeneous edge functions (Olano and Greer 1997), which need no clipping."""
    fx, fy, cx, cy = matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2]
    bounds = np.empty((len(vertices), 4), np.int32)  # the whole pixels after and before each vertex, across and down
    for vertex in range(len(vertices)):
        for axis, last in (0, width - 1.0), (1, height - 1.0):
            after, before = 0.0, last  # a face that reaches behind the camera may cover any pixel
            if vertices[vertex, 2] > 1e-9:
                place = matrix[axis, axis] * vertices[vertex, axis] / vertices[vertex, 2] + matrix[axis, 2]
                place = -1.0 if np.isnan(place) else place  # or the whole numbers would point anywhere
                after, before = np.ceil(min(max(place, 0), last + 1)), np.floor(min(max(place, -1), last))
            bounds[vertex, 2 * axis], bounds[vertex, 2 * axis + 1] = after, before
    face_ids = np.full((height, width), -1, np.int32)
    nearness = np.zeros((height, width))
    for face in range(len(faces)):
        a, b, c = np.uint32(faces[face, 0]), np.uint32(faces[face, 1]), np.uint32(faces[face, 2])
        left, right = min(bounds[a, 0], bounds[b, 0], bounds[c, 0]), max(bounds[a, 1], bounds[b, 1], bounds[c, 1])
        top, bottom = min(bounds[a, 2], bounds[b, 2], bounds[c, 2]), max(bounds[a, 3], bounds[b, 3], bounds[c, 3])
        if (left > right) | (top > bottom) | (max(vertices[a, 2], vertices[b, 2], vertices[c, 2]) <= 0):
            continue
        edge_a, edge_b, edge_c = _cross(vertices, b, c), _cross(vertices, c, a), _cross(vertices, a, b)
        volume = vertices[a, 0] * edge_a[0] + vertices[a, 1] * edge_a[1] + vertices[a, 2] * edge_a[2]
        if volume == 0:
            continue
        for row in range(int(top), int(bottom) + 1):
            y = (row - cy) / fy
            first, last = float(left), float(right)
            if right - left > 6:  # CAD has long thin triangles, which fill little of their boxes
                for edge in edge_a, edge_b, edge_c:
                    if edge[0]:
                        crossing = cx - fx * (edge[1] * y + edge[2]) / edge[0]
                        if edge[0] * volume > 0:
                            first = max(first, np.floor(crossing))
                        else:
                            last = min(last, np.ceil(crossing))
            for column in range(int(min(first, width)), int(max(last, -1)) + 1):
                x = (column - cx) / fx
                share_a = (edge_a[0] * x + edge_a[1] * y + edge_a[2]) / volume
                share_b = (edge_b[0] * x + edge_b[1] * y + edge_b[2]) / volume
                share_c = (edge_c[0] * x + edge_c[1] * y + edge_c[2]) / volume
                inverse_depth = share_a + share_b + share_c
                # Most faces span a pixel or two, so a branch here would be mispredicted half of the time.
                at = np.uint32(row), np.uint32(column)
                wins = (min(share_a, share_b, share_c) >= -1e-7 * inverse_depth) & (inverse_depth > nearness[at])
                nearness[at] = max(nearness[at], wins * inverse_depth)
                face_ids[at] += wins * (face - face_ids[at])
    return face_ids


@compiled
def _intersect(
    vertices: Array, faces: Array, face_ids: Array, pixels: Array, rays: Array
) -> tuple[Array, Array, Array, Array]:
    """Give the depth and normal images, and each covered pixel's three vertices with their barycentric weights."""
    height, width = face_ids.shape
    depth, normals = np.zeros((height, width), np.float32), np.zeros((height, width, 3), np.float32)
    corners, weights = np.empty((len(pixels), 3), np.int32), np.zeros((len(pixels), 3), np.float32)
    for pixel in range(len(pixels)):
        column, row = pixels[pixel, 0], pixels[pixel, 1]
        face = face_ids[row, column]
        x = y = z = 0.0
        for corner in range(3):
            edge = _cross(vertices, faces[face, (corner + 1) % 3], faces[face, (corner + 2) % 3])
            weights[pixel, corner] = edge[0] * rays[pixel, 0] + edge[1] * rays[pixel, 1] + edge[2] * rays[pixel, 2]
            x, y, z = x + edge[0], y + edge[1], z + edge[2]
        side = 1.0 if x * rays[pixel, 0] + y * rays[pixel, 1] + z * rays[pixel, 2] > 0 else -1.0
        total = 0.0
        for corner in range(3):
            weights[pixel, corner] = max(side * weights[pixel, corner], 1e-30)
            total += weights[pixel, corner]
        for corner in range(3):
            corners[pixel, corner] = faces[face, corner]
            weights[pixel, corner] /= total
            depth[row, column] += weights[pixel, corner] * vertices[faces[face, corner], 2]
        scale = -side / max(np.sqrt(x * x + y * y + z * z), 1e-300)
        normals[row, column, 0], normals[row, column, 1], normals[row, column, 2] = x * scale, y * scale, z * scale
    return depth, normals, corners, weights


@compiled
def _blend(values: Array, corners: Array, weights: Array) -> Array:
    blended = np.zeros((len(corners), values.shape[1]), np.float32)
    for pixel in range(len(corners)):
        for corner in range(3):
            for channel in range(values.shape[1]):
                blended[pixel, channel] += weights[pixel, corner] * values[corners[pixel, corner], channel]
    return blended


@compiled
def _look_up(texture: Array, uv: Array) -> Array:
    """Bilinear samples of a texture that repeats."""
    height, width = texture.shape[:2]
    colours = np.empty((len(uv), 3), np.float32)
    for pixel in range(len(uv)):
        x, y = uv[pixel, 0] * width - 0.5, (1 - uv[pixel, 1]) * height - 0.5
        left, top = int(np.floor(x)), int(np.floor(y))
        across, down = x - left, y - top
        left, right, top, bottom = left % width, (left + 1) % width, top % height, (top + 1) % height
        for channel in range(3):
            upper = (1 - across) * texture[top, left, channel] + across * texture[top, right, channel]
            lower = (1 - across) * texture[bottom, left, channel] + across * texture[bottom, right, channel]
            colours[pixel, channel] = (1 - down) * upper + down * lower
    return colours


@compiled
def _shade(mask: Array, albedo: Array, normals: Array, towards: Array, halfway: Array, strengths: Array) -> Array:
    ambient, diffuse, specular, shininess = strengths
    image = np.zeros(albedo.shape, np.uint8)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if not mask[row, column]:
                continue
            x, y, z = normals[row, column, 0], normals[row, column, 1], normals[row, column, 2]
            brightness = ambient + diffuse * max(x * towards[0] + y * towards[1] + z * towards[2], 0.0)
            highlight = 0.0
            if specular:
                highlight = 255 * specular * max(x * halfway[0] + y * halfway[1] + z * halfway[2], 0.0) ** shininess
            for channel in range(3):
                image[row, column, channel] = min(albedo[row, column, channel] * brightness + highlight + 0.5, 255.0)
    return image
