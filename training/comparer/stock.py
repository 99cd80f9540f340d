"""The forms and pictures that the comparer's scenes are made of."""

import cv2
import numpy as np
import trimesh
from fast_simplification import simplify
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from posefold.synthetic.clutter import clutter
from posefold.synthetic.objects import drilled_plate, generated_object
from training.cast import mesh, photographs, random_colour, stranger_files

PICTURE = 320
MOST_FACES = 2500


def make_stock():
    """Give the forms, each a list of pieces with a flag for soft ones, and the pictures.

    The actors are left out, so that the score is calibrated on things that the comparer has never met.
    """
    rng = np.random.default_rng(0)
    known = [light(mesh(name)) for name in stranger_files()]
    forms = [([one], False) for one in known]
    forms += [([light(generated_object(seed))], False) for seed in range(1000, 1030)]
    forms += [(machined(rng), False) for _ in range(190)]
    forms += [([package(rng)], False) for _ in range(90)]
    forms += [(assembly(known, rng), rng.random() < 0.4) for _ in range(160)]
    forms += [(figurine(rng), True) for _ in range(110)]
    pictures = [*photographs(), *(label(rng) for _ in range(110)), *(chequered(rng) for _ in range(14))]
    pictures += [clutter(PICTURE, PICTURE, rng) for _ in range(40)]
    pictures += [mesh(name).texture for name in stranger_files() if name.startswith("household")]
    squares = [cv2.resize(one, (PICTURE, PICTURE), interpolation=cv2.INTER_AREA) for one in pictures if one is not None]
    forms = [
        ([(np.array(points, np.float16), np.array(faces, np.uint16)) for points, faces in pieces], soft)
        for pieces, soft in forms
    ]
    return {"forms": forms, "pictures": [cv2.imencode(".jpg", one)[1] for one in squares]}


def light(shape):
    """Give a mesh's vertices, within a ball of radius 1, and its faces, of which there are few."""
    merged = trimesh.Trimesh((shape.vertices - shape.centre) / shape.radius, shape.faces)
    if len(merged.faces) <= MOST_FACES:
        return merged.vertices, merged.faces
    return simplify(merged.vertices, merged.faces, target_count=MOST_FACES)


def placed(piece, scale=1.0, turn=(0, 0, 0), shift=(0, 0, 0)):
    return Rotation.from_rotvec(turn).apply(piece[0] * scale) + shift, piece[1]


def turned(profile, sides=32):
    solid = trimesh.creation.revolve(profile, sections=sides)
    return solid.vertices, solid.faces


def box():
    solid = trimesh.creation.box((2, 2, 2))
    return solid.vertices, solid.faces


def plate(rng):
    """Give a round, square or chamfered plate with holes in a ring, in a row or anywhere."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (1, width := rng.uniform(0.35, 1))
    cut = np.vstack([corners * (1, rng.uniform(0.3, 0.9)), corners * (rng.uniform(0.4, 0.9), 1), corners[::3]])
    kind, count = rng.integers(3), rng.integers(2, 8)
    outline = [np.column_stack([np.cos(angles), np.sin(angles)]), corners, cut[ConvexHull(cut).vertices]][kind]
    if kind == 0:
        turns, size = 2 * np.pi * np.arange(count) / count, rng.uniform(0.05, 0.13)
        holes = [(0.75 * np.cos(turn), 0.75 * np.sin(turn), size) for turn in turns] + [(0, 0, rng.uniform(0.1, 0.5))]
        holes = [hole for hole in holes if rng.random() < 0.85]
    else:
        places = [(x, y * width) for x in (-0.55, 0, 0.55) for y in (-0.4, 0.4) if rng.random() < 0.4]
        holes = [(x + rng.uniform(-0.05, 0.05), y, width * rng.uniform(0.08, 0.2)) for x, y in places]
    thickness = np.exp(rng.uniform(np.log(0.05), np.log(0.7)))
    points, faces = drilled_plate(100 * outline, [100 * np.array(hole) for hole in holes], 100 * thickness)
    return points / 100, faces


def shaft(rng):
    """Give a stepped shaft, bush or nut along z."""
    steps = rng.integers(1, 5)
    heights, radii = np.cumsum([0, *rng.uniform(0.15, 0.8, steps)]), rng.uniform(0.3, 0.8, steps)
    bore = radii.min() * rng.uniform(0.4, 0.85) * (rng.random() < 0.6)
    outer = np.column_stack([np.repeat(radii, 2), np.repeat(heights, 2)[1:-1]])
    return turned([(bore, 0), *outer, (bore, heights[-1]), *[(bore, 0)] * bool(bore)], rng.choice([6, 32, 32, 32]))


def machined(rng):
    """Give a plate or a shaft, with legs, bosses and ribs at right angles."""
    pieces = [plate(rng) if rng.random() < 0.75 else shaft(rng)]
    low, high = pieces[0][0].min(axis=0), pieces[0][0].max(axis=0)
    for _ in range(rng.integers(4)):
        kind, side = rng.integers(3), rng.choice([-1, 1])
        spot = np.append(rng.uniform(low, high)[:2] * 0.6 * (rng.random() < 0.6), high[2] / 2)
        if kind == 0:
            leg, height = plate(rng), rng.uniform(0.3, 0.9)
            scale = height, high[1] / leg[0][:, 1].max(), rng.uniform(0.06, 0.2) / leg[0][:, 2].max()
            pieces.append(placed(leg, scale, (0, -side * np.pi / 2, 0), (side * high[0], 0, height)))
        elif kind == 1:
            turn = np.pi / 2 * (rng.random() < 0.25) * np.eye(3)[rng.integers(2)]
            pieces.append(placed(shaft(rng), rng.uniform(0.3, 0.9), turn, spot))
        else:
            size = rng.uniform(0.05, 0.5, 3)
            pieces.append(placed(box(), size, shift=spot + np.array([0, 0, size[2]])))
    return pieces


def package(rng):
    """Give a carton, a can, a bottle, a bowl or a fruit."""
    height, neck, kind = rng.uniform(0.5, 4), rng.uniform(0.25, 0.6), rng.integers(7)
    arc = np.column_stack([np.sin(angles := np.linspace(0, np.pi, 15)), -np.cos(angles)])
    profiles = [
        [(0, 0), (1, 0), (1, height), (0.93, height), (0.93, height - 0.06), (0, height - 0.06)],
        [(0, 0), (0.9, 0), (1, 0.1), (1, height), (0.8, height + 0.5), (neck, height + 0.9), (neck, height + 1.4)],
        [(0, 0), (neck + 0.4, 0), (1, height / 2), (0.92, height / 2), (neck + 0.33, 0.08), (0, 0.08)],
        arc.round(6) * (1, rng.uniform(0.7, 1.6)),
    ]
    profiles[1].append((0, height + 1.4))
    if kind >= len(profiles):
        return placed(box(), rng.uniform(0.2, 1, 3))
    return placed(turned(profiles[kind]), (1, rng.uniform(0.5, 0.8) if kind == 1 and rng.random() < 0.6 else 1, 1))


def assembly(known, rng):
    """Give a body with a few smaller things stuck on it."""
    pieces = [known[rng.integers(len(known))] if rng.random() < 0.6 else package(rng)]
    pieces[0] = placed(pieces[0], 1 / np.abs(pieces[0][0]).max())
    for _ in range(rng.integers(1, 4)):
        turn = Rotation.create_group("O")[rng.integers(24)].as_rotvec()
        spot = pieces[0][0][rng.integers(len(pieces[0][0]))]
        pieces.append(placed(known[rng.integers(len(known))], rng.uniform(0.4, 0.9), turn, 0.8 * spot))
    return pieces


def figurine(rng):
    """Give a body with a head and pairs of limbs, which are all ellipsoids."""
    ball = trimesh.creation.icosphere(2)
    ball, size = (ball.vertices, ball.faces), rng.uniform(0.4, 1, 3)
    pieces = [placed(ball, size)]
    for limb in range(rng.integers(2, 6)):
        on = pieces[rng.integers(min(len(pieces), 2))][0]
        spot, is_paired = on[rng.integers(len(on))], limb > 0 and rng.random() < 0.6
        size = rng.uniform(0.3, 0.6, 3) if limb == 0 else rng.uniform((0.08, 0.08, 0.2), (0.25, 0.25, 0.7))
        pieces.append(placed(ball, size, rng.normal(0, 1, 3), spot * (is_paired, 1, 1)))
        pieces += [(pieces[-1][0] * (-1, 1, 1), ball[1][:, ::-1])] * bool(is_paired)
    return pieces


def label(rng):
    """Draw a package's print: panels, photographs and words in a few inks."""
    inks = [(240, 240, 240), (25, 25, 25), *(random_colour(rng).tolist() for _ in range(3))]
    canvas = np.full((PICTURE, PICTURE, 3), inks[rng.choice([0, 0, 1, 2, 3, 4])], np.uint8)
    for _ in range(rng.integers(8, 30)):
        (x, y), (width, height) = rng.integers(0, PICTURE - 20, 2), rng.integers(10, 170, 2)
        panel, ink, kind = canvas[y : y + height, x : x + width], inks[rng.integers(len(inks))], rng.integers(8)
        if kind == 0:
            panel[:] = cv2.resize(photographs()[rng.integers(len(photographs()))], panel.shape[1::-1])
        elif kind == 1:
            panel[:] = ink
        elif kind == 2:
            cv2.ellipse(canvas, ((int(x), int(y)), (int(width), int(height)), 0), ink, -1, cv2.LINE_AA)
        else:
            size = int(np.exp(rng.uniform(np.log(7), np.log(60))))
            for line in range(1 + 5 * (size < 12)):
                word = "".join(map(chr, rng.integers(26, size=rng.integers(3, 14)) + rng.choice([65, 97])))
                at = int(x) - 30, int(y) + line * size
                cv2.putText(canvas, word, at, ink, cv2.FontFace("sans"), size, int(rng.choice([400, 800])))
    return canvas


def chequered(rng):
    """Draw a calibration board, or markers."""
    cells = rng.integers(10, 40)
    is_dark = np.indices((cells, cells)).sum(axis=0) % 2 if rng.random() < 0.4 else rng.random((cells, cells)) < 0.45
    shades = np.uint8(np.where(is_dark, rng.uniform(15, 60), rng.uniform(190, 250)))
    return np.dstack([cv2.resize(shades, (PICTURE, PICTURE), interpolation=cv2.INTER_NEAREST)] * 3)
