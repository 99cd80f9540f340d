"""A small ray tracer: soft shadows, one bounce, plastic and metal. The camera is at the origin and looks along z.

A thing is a row of `places` (the 3x4 map into its mesh's cube, and the mesh's span of nodes) and a row of `materials`.
A view is the slopes x / z and y / z at an image's middle, and their step from pixel to pixel.
"""

import math

from numba import float32, int32

from training.comparer.device import compiled, for_each_pixel

# The columns of a material. Colours are sRGB from 0 to 1.
BASE, SECOND, BY_PIECE, MARK_WAVES, MARK_PHASE, MARK_LEVEL = 0, 3, 6, 7, 10, 11
PICTURE, PICTURE_AXES, PICTURE_SCALE, PICTURE_AT, BAND, BAND_AT, PICTURE_SHARE, CHANNEL = 12, 13, 16, 17, 19, 22, 23, 24
FADE, GAINS, BAKED_LIGHT, MOTTLE, GAMMA, ROUGHNESS, METAL, SMOOTH, GLOSS = 25, 26, 29, 32, 33, 34, 35, 36, 37
# The columns of a scene's lights.
KEY, KEY_COLOUR, SOFTNESS, FILL, FILL_COLOUR, AMBIENT, UP, ROOM, ROOM_CONTRAST = 0, 3, 6, 7, 10, 13, 16, 19, 20
SAMPLES = 5
FAR = 1e4


@compiled
def three(row, first):
    return row[first], row[first + 1], row[first + 2]


@compiled
def single(a):
    return float32(a[0]), float32(a[1]), float32(a[2])


@compiled
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def plus(a, b, share):
    share = float32(share)
    return a[0] + share * b[0], a[1] + share * b[1], a[2] + share * b[2]


@compiled
def times(a, factor):
    factor = float32(factor)
    return a[0] * factor, a[1] * factor, a[2] * factor


@compiled
def product(a, b):
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@compiled
def mix(a, b, share):
    return plus(times(a, 1 - share), b, share)


@compiled
def unit(a):
    return times(a, float32(1) / math.sqrt(dot(a, a) + float32(1e-30)))


@compiled
def into_cube(place, vector, is_point):
    moved = dot(three(place, 0), vector), dot(three(place, 4), vector), dot(three(place, 8), vector)
    return plus(moved, (place[3], place[7], place[11]), is_point)


@compiled
def nearest(boxes, links, triangles, places, origin, direction):
    """Give the distance, thing, triangle and barycentric place of the first hit (Möller and Trumbore 1997)."""
    best, thing, hit, hit_u, hit_v = float32(FAR), int32(-1), int32(0), float32(0), float32(0)
    one, zero, tiny = float32(1), float32(0), float32(1e-12)
    for index in range(places.shape[0]):
        place = places[index]
        node, end = int32(place[12]), int32(place[13])
        start, way = into_cube(place, origin, 1), into_cube(place, direction, 0)
        slope = one / (way[0] + tiny), one / (way[1] + tiny), one / (way[2] + tiny)
        while node < end:
            low = product(plus(three(boxes[node], 0), start, -1), slope)
            high = product(plus(three(boxes[node], 3), start, -1), slope)
            enters = max(max(min(low[0], high[0]), min(low[1], high[1])), max(min(low[2], high[2]), zero))
            leaves = min(min(max(low[0], high[0]), max(low[1], high[1])), min(max(low[2], high[2]), best))
            if not enters <= leaves:
                node = links[node, 0]
                continue
            for triangle in range(links[node, 1], links[node, 1] + links[node, 2]):
                first, second = three(triangles[triangle], 3), three(triangles[triangle], 6)
                across, offset = cross(way, second), plus(start, three(triangles[triangle], 0), -1)
                scale, along = one / (dot(first, across) + tiny), cross(offset, first)
                u, v, distance = dot(offset, across) * scale, dot(way, along) * scale, dot(second, along) * scale
                if u >= zero and v >= zero and u + v <= one and zero < distance < best:
                    best, thing, hit, hit_u, hit_v = distance, int32(index), int32(triangle), u, v
            node = int32(node + 1)
    return best, thing, hit, hit_u, hit_v


@compiled
def facing(place, normal, direction):
    """Take a normal out of the mesh's cube, and turn it against the ray."""
    turned = plus(plus(times(three(place, 0), normal[0]), three(place, 4), normal[1]), three(place, 8), normal[2])
    return times(unit(turned), -1 if dot(turned, direction) > 0 else 1)


@compiled
def texel(picture, u, v, channel):
    """Sample a picture that repeats by mirroring, with its channels rolled."""
    last = float32(picture.shape[0] - 1.001)
    x, y = abs(float32(u - 2 * math.floor(u / 2) - 1)) * last, abs(float32(v - 2 * math.floor(v / 2) - 1)) * last
    column, row = min(max(int32(x), 0), picture.shape[0] - 2), min(max(int32(y), 0), picture.shape[0] - 2)
    upper = mix(three(picture[row, column], 0), three(picture[row, column + 1], 0), x - column)
    lower = mix(three(picture[row + 1, column], 0), three(picture[row + 1, column + 1], 0), x - column)
    red, green, blue = mix(upper, lower, y - row)
    if channel == 0:
        return red, green, blue
    return (green, blue, red) if channel == 1 else (blue, green, red)


@compiled
def waves(point, k, phase):
    first = math.sin(float32(dot(point, k) + phase))
    second = math.sin(float32(dot(point, (k[1], -k[2], k[0])) + 2 * phase))
    return first + second + math.sin(float32(dot(point, (-k[2], k[0], k[1])) + 3 * phase))


@compiled
def paint(pictures, material, point, piece):
    """Give the colour at a point of the cube: a base, marks and pieces in a second colour, and a printed picture."""
    colour = three(material, BASE)
    is_marked = waves(point, three(material, MARK_WAVES), material[MARK_PHASE]) > material[MARK_LEVEL]
    if is_marked or (material[BY_PIECE] > 0 and int32(piece) % 2 == 1):
        colour = three(material, SECOND)
    if material[PICTURE_SHARE] > 0 and abs(dot(point, three(material, BAND)) - material[BAND_AT]) < 1:
        x, y, z = product(point, three(material, PICTURE_AXES))
        if abs(z) >= max(abs(x), abs(y)):
            u, v, side = point[0], point[1], 0 + (z > 0)
        elif abs(y) > abs(x):
            u, v, side = point[0], point[2], 2 + (y > 0)
        else:
            u, v, side = point[1], point[2], 4 + (x > 0)
        u = u * material[PICTURE_SCALE] + material[PICTURE_AT] + float32(0.37 * side)
        v = v * material[PICTURE_SCALE] + material[PICTURE_AT + 1] + float32(0.61 * side)
        printed = texel(pictures[int32(material[PICTURE])], u, v, material[CHANNEL])
        colour = mix(colour, printed, material[PICTURE_SHARE])
    grey = (colour[0] + colour[1] + colour[2]) / float32(3)
    colour = product(mix(colour, (grey, grey, grey), material[FADE]), three(material, GAINS))
    mottle = 1 + material[MOTTLE] * waves(point, times(three(material, MARK_WAVES), 1.7), material[GAMMA] * 40)
    return power(times(colour, mottle), material[GAMMA])


@compiled
def power(colour, exponent):
    least, exponent = float32(1e-4), float32(exponent)
    return max(colour[0], least) ** exponent, max(colour[1], least) ** exponent, max(colour[2], least) ** exponent


@compiled
def store(pixel, first, values):
    pixel[first], pixel[first + 1], pixel[first + 2] = values[0], values[1], values[2]


@compiled
def ray_through(view, size, x, y):
    return single((view[0] + view[2] * (x - (size - 1) / 2), view[1] + view[2] * (y - (size - 1) / 2), 1.0))


@for_each_pixel
def draw(image, row, column, out, inputs):
    """Do as `posefold.geometry.render` for one thing. A pixel gets its depth, normal and albedo, or zeros."""
    boxes, links, triangles, corners, pictures, places, materials, views = inputs
    way, material = ray_through(views[image], out.shape[1], column, row), materials[image]
    depth, thing, hit, _, _ = nearest(boxes, links, triangles, places[image], single((0.0, 0.0, 0.0)), way)
    if thing >= 0:
        place, pixel = places[image, 0], out[image, row, column]
        flat = cross(three(triangles[hit], 3), three(triangles[hit], 6))
        albedo = paint(pictures, material, into_cube(place, times(way, depth), 1), corners[hit, 9])
        outwards = times(unit(flat), -1 if dot(flat, into_cube(place, way, 0)) > 0 else 1)
        pixel[0] = depth
        store(pixel, 1, facing(place, flat, way))
        store(pixel, 4, times(albedo, 1 + dot(outwards, three(material, BAKED_LIGHT))))


@compiled
def fraction(value):
    return float32(value - math.floor(value))


@compiled
def on_sphere(first, second):
    height, turn = float32(2 * first - 1), float32(2 * math.pi * second)
    ring = math.sqrt(max(float32(1) - height * height, float32(0)))
    return ring * math.cos(turn), ring * math.sin(turn), height


@compiled
def sky(pictures, lights, way):
    shade = texel(pictures[int32(lights[ROOM])], 0.3 * (way[0] + 0.5 * way[2]), 0.3 * (way[1] - 0.5 * way[2]), 0)[1]
    strength = (1 + 0.6 * dot(way, three(lights, UP))) * (1 + lights[ROOM_CONTRAST] * (3 * shade * shade - 0.8))
    return times(three(lights, AMBIENT), strength)


@compiled
def lamp(normal, way, towards, albedo, material):
    """Give the share of a lamp's light that leaves along the ray: Lambert's, and Blinn and Phong's highlight."""
    sharpness = float32(2) / material[ROUGHNESS] ** float32(2)
    highlight = max(dot(normal, unit(plus(towards, way, -1))), float32(1e-3)) ** sharpness * (sharpness + 8) / 8
    if material[METAL] > 0:
        reflected = times(albedo, 0.1 + 0.5 * highlight)
    else:
        reflected = plus(albedo, single((1.0, 1.0, 1.0)), material[GLOSS] * highlight)
    return times(reflected, max(dot(normal, towards), 0))


@for_each_pixel
def trace(image, row, column, out, inputs):
    """Give a pixel its depth, normal, albedo, the lamps' light that leaves it, the rest that falls on it, and thing."""
    boxes, links, triangles, corners, pictures, places, materials, lights, views = inputs
    places, lights, pixel, none = places[image], lights[image], out[image, row, column], single((0.0, 0.0, 0.0))
    normals, albedos, direct, indirect = none, none, none, none
    # Neighbouring pixels take different points of one even sequence, so a small filter averages their noise out.
    offset = SAMPLES * (row % 5 * 5 + column % 5) + image % 100
    for sample in range(SAMPLES):
        x, y = column + (sample - 2) / SAMPLES, row + (2 * sample % SAMPLES - 2) / SAMPLES
        way = unit(ray_through(views[image], out.shape[1], x, y))
        distance, thing, hit, u, v = nearest(boxes, links, triangles, places, none, way)
        if thing < 0:
            continue
        place, material, point = places[thing], materials[image, thing], times(way, distance)
        normal = flat = facing(place, cross(three(triangles[hit], 3), three(triangles[hit], 6)), way)
        if material[SMOOTH] > 0:
            blend = plus(times(three(corners[hit], 0), 1 - u - v), three(corners[hit], 3), u)
            normal = facing(place, plus(blend, three(corners[hit], 6), v), times(flat, -1))
        albedo = power(paint(pictures, material, into_cube(place, point, 1), corners[hit, 9]), 2.2)
        point = plus(point, flat, 0.006)
        anywhere = on_sphere(fraction((offset + sample) * 0.7548776662), fraction((offset + sample) * 0.5698402910))

        towards = unit(plus(three(lights, KEY), anywhere, lights[SOFTNESS]))
        if dot(towards, normal) > 0 and nearest(boxes, links, triangles, places, point, towards)[1] < 0:
            lit = lamp(normal, way, three(lights, KEY), albedo, material)
            direct = plus(direct, product(lit, three(lights, KEY_COLOUR)), 1)
        filled = product(lamp(normal, way, three(lights, FILL), albedo, material), three(lights, FILL_COLOUR))
        mirrored, grazing = plus(way, normal, -2 * dot(way, normal)), 1 - abs(dot(way, normal))
        sheen = material[GLOSS] * (1 + 6 * grazing * grazing * grazing)
        direct = plus(plus(direct, filled, 1), sky(pictures, lights, mirrored), sheen)

        onwards = unit(
            plus(mirrored, anywhere, material[ROUGHNESS]) if material[METAL] > 0 else plus(normal, anywhere, 1)
        )
        gap, other, other_hit, _, _ = nearest(boxes, links, triangles, places, point, onwards)
        arriving = sky(pictures, lights, onwards)
        if other >= 0:  # what it meets is taken to be lit as most things are, and less so in a corner
            met = into_cube(places[other], plus(point, onwards, gap), 1)
            colour = power(paint(pictures, materials[image, other], met, corners[other_hit, 9]), 2.2)
            usual = plus(three(lights, AMBIENT), three(lights, KEY_COLOUR), 0.4)
            arriving = times(product(colour, usual), min(0.3 + 0.5 * gap, 0.8))
        normals, albedos, indirect = plus(normals, normal, 1), plus(albedos, albedo, 1), plus(indirect, arriving, 1)
        if sample == SAMPLES // 2:
            pixel[0], pixel[13] = distance, thing
    store(pixel, 1, times(normals, 1 / SAMPLES))
    store(pixel, 4, times(albedos, 1 / SAMPLES))
    store(pixel, 7, times(direct, 1 / SAMPLES))
    store(pixel, 10, times(indirect, 1 / SAMPLES))


@for_each_pixel
def unmatched(image, row, column, out, inputs):
    """Mark the pixels of either drawing for which the other has nothing alike within three pixels."""
    size = out.shape[1]
    for side in range(2):
        own, other, is_matched = inputs[side][image, row, column], inputs[1 - side][image], False
        for y in range(max(row - 3, 0), min(row + 4, size)):
            for x in range(max(column - 3, 0), min(column + 4, size)):
                theirs = other[y, x]
                if own[0] == 0:
                    is_matched = is_matched or theirs[0] == 0
                elif abs(own[0] - theirs[0]) < 0.3 and dot(three(own, 1), three(theirs, 1)) > 0.8:
                    gap = plus(three(own, 4), three(theirs, 4), -1)
                    is_matched = is_matched or dot(gap, gap) < 0.08
            if is_matched:
                break
        out[image, row, column, side] = 0 if is_matched else 1
