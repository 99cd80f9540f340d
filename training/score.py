"""Fit the networks of `posefold.methods.shapes.score`, and the three small regressions that ship with them."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus

from posefold.methods.shapes.score import NEIGHBOURS
from training.candidates import RIGHT
from training.shipping import ship

NETWORKS, UNITS, STEPS, BATCH = 4, 20, 2500, 96
OTHER_PLACE = 1.3  # diameters of error, beyond which a pose is not on the copy at all
NEAR_MISS = 1.5 * RIGHT
LEAST_VISIBLE = 0.5
WELL_VISIBLE = 0.65  # below it, a pose that only looks right counts as wrong, since the search seldom offers both
FADED, REPAINTED = (0.25, 0.4), (0.5, 0.7)  # gaps in hue, as `cues.py` measures them
MOST_TINT = 0.5  # that fading or a repaint adds to the fitted light
LABEL_NOISE = 0.01
WRONG_COST = 1.5  # of a wrong pose, against a miss
NOISE = 0.1  # on the standardised cues, alike for a whole candidate: photographs differ from renders in such ways


class Network(torch.nn.Module):
    """The twin of `judge`, for batches and with gradients."""

    def __init__(self, patch_cues, overall_cues):
        super().__init__()
        self.first, self.second = torch.nn.Linear(patch_cues + 3, UNITS), torch.nn.Linear(3 * UNITS, UNITS)
        self.visibility = torch.nn.Linear(UNITS, 1)
        self.third, self.last = torch.nn.Linear(3 * UNITS + 1 + overall_cues, UNITS), torch.nn.Linear(UNITS, 1)

    def forward(self, patches, overall, cover):
        first = self.first(torch.cat([patches, overall[:, None, :3].expand(-1, patches.shape[1], -1)], 2)).relu()
        whole = (cover * first).sum(1, keepdim=True) / (cover.sum(1, keepdim=True) + 1)
        second = self.second(torch.cat([first, torch.from_numpy(NEIGHBOURS) @ first, whole.expand_as(first)], 2)).relu()
        visibility = self.visibility(second)
        shares = cover * visibility.sigmoid(), cover, (cover == 0).float()
        pooled = [(share * second).sum(1) / (share.sum(1) + 2) for share in shares]
        summary = torch.cat([*pooled, shares[0].sum(1).log1p() - 3, overall], 1)
        return self.last(self.third(summary).relu())[:, 0], visibility[..., 0]


def fit_network(inputs, rough, errors, visibilities, chosen, seed):
    torch.manual_seed(seed)
    cover = inputs[2]
    network = Network(inputs[0].shape[2], inputs[1].shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    # A near miss is neither right nor wrong. Right poses are few, so each is drawn twice as often.
    is_clear_case = (errors < RIGHT) | (errors >= NEAR_MISS)
    chosen = torch.cat([chosen[is_clear_case[chosen]], chosen[errors[chosen] < RIGHT]])
    for _ in range(STEPS):
        batch = chosen[torch.randint(len(chosen), (BATCH,))]
        roughness = (2 * torch.rand(BATCH, 1) - 0.7).clamp(0, 1)
        patches = torch.lerp(inputs[0][batch], rough[0][batch], roughness[..., None])
        overall = torch.lerp(inputs[1][batch], rough[1][batch], roughness)
        patches += NOISE * torch.randn(BATCH, 1, patches.shape[2])
        log_odds, visibility = network(patches, overall + NOISE * torch.randn_like(overall), cover[batch])
        counted = cover[batch][..., 0] * (errors[batch, None] < NEAR_MISS)
        # A few wrong candidates look perfect, as a look-alike does in grey, and must not drag the right ones down.
        wrong = -torch.log(LABEL_NOISE + (1 - LABEL_NOISE) * torch.sigmoid(-log_odds))
        loss = torch.where(errors[batch] < RIGHT, softplus(-log_odds), wrong).mean()
        loss += cross_entropy(visibility, visibilities[batch], counted, reduction="sum") / (counted.sum() + 1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


def as_from_a_rough_scan(patches, overall):
    """Give the cues that coloured meshes would have, were their edges as false as a cheap scanner's."""
    patches, overall, is_scan = patches.copy(), overall.copy(), overall[:, 0] == 0
    for cues, shares in (
        (patches, {2: 0.85, 3: 0.8, 10: 0.4, 12: 0.15}),
        (overall, {9: 0.55, 10: 0.2, 12: 0.75, 13: 0.5}),
    ):
        for column, share in shares.items():  # the patches' likeness and the edges' evidence, in the order of `cues.py`
            cues[is_scan, ..., column] *= share
    patches[is_scan, :, 14] += 0.25 * patches[is_scan, :, 0]  # slopes that were not drawn
    return patches, overall


def recoloured(row, rng, hue_gaps):
    """Give the cues that a right candidate would have, were most of the real thing this far off in hue.

    The scenes hold too few of either kind: faded things that are right, and repainted ones that are wrong.
    """
    patches, overall = row["patches"].astype(np.float32), row["overall"].copy()
    changed = (rng.random(len(patches)) < rng.uniform(0.6, 1)) & (patches[:, 0] > 0.05) & (row["visibility"] > 0.5)
    patches[changed, 2] *= rng.uniform(0.85, 1)  # likeness, agreement and the gap in hue, in the order of `cues.py`
    patches[changed, 6] *= rng.uniform(0.1, 0.6)
    patches[changed, 7] = rng.uniform(*hue_gaps) * rng.uniform(0.88, 1.12, changed.sum())
    overall[5] *= rng.uniform(0.65, 0.9)  # the templates' similarity
    overall[6:8] = np.maximum(overall[6:8], rng.uniform(0, MOST_TINT) - np.array([0, 0.05]))
    return row | {"patches": patches, "overall": overall}


def fit_score(scenes):
    rows, rng = [candidate for scene in scenes for candidate in scene["candidates"]], np.random.default_rng(0)
    in_colour = [row for row in rows if row["error"] < RIGHT and not row["overall"][:2].any()]
    rows += [recoloured(row, rng, FADED) for row in in_colour[::4]]
    rows += [recoloured(row, rng, REPAINTED) | {"error": np.inf} for row in in_colour]
    patches, overall, errors, visibilities, is_unfair = (
        np.array([row[key] for row in rows], np.float32)
        for key in ("patches", "overall", "error", "visibility", "is_unfair")
    )
    # A pose that rests on a small part of a copy is seldom right by more than luck.
    is_guess = np.array([row["visible"] < LEAST_VISIBLE for row in rows]) & (errors < 2 * RIGHT)
    errors[is_guess], is_unfair[is_guess] = OTHER_PLACE, 0
    is_unfair[np.array([row["visible"] < WELL_VISIBLE for row in rows])] = 0
    arrays = {"patch_mean": patches.mean(axis=(0, 1)), "patch_std": patches.std(axis=(0, 1))}
    arrays |= {"overall_mean": overall.mean(axis=0), "overall_std": overall.std(axis=0)}

    def standardised(*cues):
        pairs = zip(cues, ("patch", "overall"), strict=True)
        return [torch.from_numpy((one - arrays[f"{kind}_mean"]) / arrays[f"{kind}_std"]) for one, kind in pairs]

    inputs = [*standardised(patches, overall), torch.from_numpy(patches[..., :1])]
    rough = standardised(*as_from_a_rough_scan(patches, overall))
    # Each network is kept from a share of the objects, and is judged on those.
    names = np.unique([row["name"] for row in rows], return_inverse=True)[1]
    folds = names % NETWORKS
    halfway = [*(torch.lerp(one, other, 0.4) for one, other in zip(inputs, rough, strict=False)), inputs[2]]
    networks, held_out = [], np.zeros(len(rows))
    for fold in range(NETWORKS):
        chosen = torch.from_numpy(np.flatnonzero((folds != fold) & (is_unfair == 0)))
        networks.append(
            fit_network(inputs, rough, torch.from_numpy(errors), torch.from_numpy(visibilities), chosen, fold)
        )
        with torch.no_grad():
            held_out[folds == fold] = networks[-1](*(one[folds == fold] for one in halfway))[0].numpy()
    is_right, is_fair = errors < RIGHT, (is_unfair == 0) & ((errors < RIGHT) | (errors > 2 * RIGHT))
    starts = np.cumsum([0, *(len(scene["candidates"]) for scene in scenes)])
    # A wrong pose on a copy is reported only if no right one outscores it, so the others say nothing of calibration.
    copies = np.unique(np.searchsorted(starts, np.arange(len(rows)), "right") * 1000 + names, return_inverse=True)[1]
    best_right = np.full(len(rows), -np.inf)
    np.maximum.at(best_right, copies[is_right], held_out[is_right])
    is_fair &= is_right | (errors > OTHER_PLACE) | (held_out > best_right[copies])
    for name, _ in networks[0].named_children():
        layers = [getattr(network, name) for network in networks]
        arrays[name] = np.array([torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in layers])
    # The noise makes the networks timid, so their log odds are scaled to be calibrated (Platt 1999).
    scale, bias = regression(np.column_stack([held_out, np.ones(len(rows))])[is_fair], is_right[is_fair])
    arrays["last"] *= scale
    arrays["last"][:, -1] += bias - np.log(WRONG_COST)
    held_out = scale * held_out + bias
    accepted = is_fair & (held_out > 0)
    print(
        f"score: {len(rows)} candidates, {is_right.sum()} right; on objects held out, precision "
        f"{100 * is_right[accepted].mean():.1f} and recall {100 * accepted[is_right & is_fair].mean():.1f}"
    )

    duels = [
        [*cues, held_out[start + right] - held_out[start + wrong]]
        for start, scene in zip(starts, scenes, strict=False)
        for cues, right, wrong in scene["duels"]
    ]
    looks = [look for scene in scenes for look in scene["looks"]]
    arrays["promise"] = regression(*zip(*looks, strict=True))
    arrays["duel"] = regression_on_winners(duels)
    arrays["mirror"] = regression_on_winners(np.array(duels)[:, :-1])  # a mirror image gets no score of its own
    print(f"duels: {len(duels)}, of which {100 * np.mean(duels @ arrays['duel'] > 0):.1f}% are decided rightly")
    ship("score", arrays)
    return arrays


def regression(cues, outcomes):
    return LogisticRegression(C=100, fit_intercept=False, max_iter=1000).fit(cues, outcomes).coef_[0]


def regression_on_winners(cues):
    """Each row is the right one's cues less the wrong one's, so its negative is a loss."""
    return regression(np.vstack([cues, np.negative(cues)]), np.repeat([True, False], len(cues)))
