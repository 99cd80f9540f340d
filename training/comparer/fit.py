"""The loop: trace some scenes, ask about guesses in them, learn from the answers, and move the guesses on."""

from dataclasses import replace
from itertools import groupby

import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from training.comparer.device import DEVICE, ON_GPU, integers, normal, uniform
from training.comparer.guesses import first_guesses, moved
from training.comparer.lessons import lessons_from
from training.comparer.network import Comparer
from training.comparer.scenes import make_scenes
from training.comparer.things import Studio, projected, rotations

BATCH, FRESH = 512, 160  # guesses a step, and new ones among them
SCENES, TRACED, EVERY = 40_960, 256, 32  # kept, and how many are renewed every so many steps
STEPS = 16_000
MUON_RATE, ADAM_RATE, DECAY = 0.006, 0.0015, 0.03


class Muon:
    """Momentum whose steps are made orthogonal (Jordan et al. 2024). Matrices of one shape are treated together."""

    def __init__(self, matrices):
        matrices = sorted(matrices, key=lambda matrix: matrix.shape)
        self.groups = [list(own) for _, own in groupby(matrices, key=lambda matrix: matrix.shape)]
        self.momenta = [torch.zeros_like(torch.stack(own).flatten(2)) for own in self.groups]

    @torch.no_grad()
    def step(self, rate):
        for own, momentum in zip(self.groups, self.momenta, strict=True):
            gradient = torch.stack([matrix.grad for matrix in own]).flatten(2)
            step = gradient.lerp(momentum.lerp_(gradient, 0.05), 0.95)
            is_tall = step.shape[1] > step.shape[2]
            step = step.mT if is_tall else step
            step = (step / (step.norm(dim=(1, 2), keepdim=True) + 1e-12)).bfloat16()
            for _ in range(5):  # Newton and Schulz's iteration
                gram = step @ step.mT
                step = torch.baddbmm(
                    step, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445
                )
            step = (step.mT * (step.shape[2] / step.shape[1]) ** 0.5 if is_tall else step).float()
            for matrix, change in zip(own, step, strict=True):
                matrix.mul_(1 - rate * DECAY).add_(change.reshape(matrix.shape), alpha=-rate)


def losses_of(lessons, cells, verdicts, glance):
    counted = lessons.is_drawn & lessons.has_flow[:, None, None]
    shares = counted / (counted.sum(dim=(1, 2), keepdim=True) + 20) / (lessons.has_flow.sum() + 1)
    gaps, (a, b, c) = cells[..., :2] - lessons.flow.clamp(-90, 90), cells[..., 2:5].unbind(-1)
    whitened = ((a * gaps[..., 0] + b * gaps[..., 1]).square() + (c * gaps[..., 1]).square() + 1e-3).sqrt()
    glanced = (glance.float().unflatten(1, (16, 16)) - lessons.flow[:, ::2, ::2].clamp(-90, 90)).abs().sum(dim=-1)
    judged = cross_entropy(verdicts, lessons.verdicts.float(), lessons.is_clear_case.float(), reduction="none")
    judged = judged.sum(dim=0) / (lessons.is_clear_case.sum(dim=0) + 1)
    return {
        "likelihood": (0.5, (shares * (whitened - (a * c).log())).sum()),  # of a Laplace distribution in the plane
        "pixels": (0.12, (shares * (gaps.square().sum(dim=-1) + 0.01).sqrt()).sum()),
        "glance": (0.02, (4 * (shares * lessons.is_visible)[:, ::2, ::2] * glanced).sum()),
        "visible": (1.0, cross_entropy(cells[..., 5], lessons.is_visible.float(), shares, reduction="sum")),
        "right": (2.5, judged[0]),
        "near": (1.0, judged[1]),
        "paint": (0.6, judged[2]),
    }


class Fitting:
    def __init__(self, studio):
        self.studio, self.steps = studio, 0
        self.network = Comparer().to(DEVICE, memory_format=torch.channels_last)
        named = dict(self.network.named_parameters())
        inner = {name for name in named if named[name].ndim > 1 and not any(map(name.count, ("head", "stem", "pos")))}
        self.muon = Muon([named[name] for name in sorted(inner)])
        self.adam = torch.optim.AdamW([named[name] for name in named if name not in inner], fused=True)
        first = make_scenes(studio, TRACED)
        self.scenes, self.traced = first.combined(lambda values: values.new_empty(SCENES, *values.shape[1:])), 0
        for _ in range(8):
            self._trace()
        self.guesses = self._fresh(BATCH)

    def step(self, rate):
        """Learn from one batch at this share of the full rate, and give the losses."""
        if self.steps % EVERY == 0:
            self._trace()
        self.steps += 1
        lessons = lessons_from(self.studio, self.guesses)
        with torch.autocast(DEVICE, torch.bfloat16, ON_GPU):
            images = (one.contiguous(memory_format=torch.channels_last) for one in (lessons.photo, lessons.drawing))
            cells, verdicts, glance = self.network(*images)
        losses = losses_of(lessons, cells, verdicts, glance)
        self.network.zero_grad()
        sum(weight * loss for weight, loss in losses.values()).backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)
        for parameter in self.network.parameters():  # a degenerate scene must not spoil the weights
            parameter.grad.nan_to_num_(0, 0, 0)
        self.muon.step(rate * MUON_RATE)
        self.adam.param_groups[0]["lr"] = rate * ADAM_RATE
        self.adam.step()
        kept = slice(BATCH - FRESH)
        further = self._moved_on(self.guesses[kept], lessons[kept], cells[kept].detach())
        self.guesses = self._fresh(FRESH).combined(lambda new, old: torch.cat([new, old]), further)
        return {name: loss.detach() for name, (_, loss) in losses.items()}

    def _trace(self):
        at = self.traced % SCENES
        self.scenes.combined(lambda kept, new: kept[at : at + TRACED].copy_(new), make_scenes(self.studio, TRACED))
        self.traced += TRACED

    def _fresh(self, count):
        return first_guesses(self.studio, self.scenes[integers(0, min(self.traced, SCENES), count)])

    def _moved_on(self, guesses, lessons, cells):
        step, (a, b, c) = lessons.step[:, None, None, None], cells[..., 2:5].unbind(-1)
        whitening = torch.stack([a, b, 0 * a, c], -1) * lessons.is_drawn[..., None] / step
        targets = projected(lessons.points) + cells[..., :2] * step
        flat = lessons.points.flatten(1, 2), targets.flatten(1, 2), whitening.flatten(1, 2).unflatten(2, (2, 2))
        guess, count = moved(guesses.guess, *flat), len(cells)
        # The product aligns to edges in between, which moves a pose a little too.
        jolt = uniform(-0.5, 1, count, 1).clamp(min=0)
        guess.rotation = rotations(jolt * normal(0.04, count, 3)) @ guess.rotation
        guess.centre = guess.centre * (1 + jolt * normal(0.02, count, 1)) + jolt * normal(0.02, count, 3)
        return replace(guesses, guess=guess)


def fitted_weights(stock):
    torch.backends.cudnn.benchmark = True
    fitting = Fitting(Studio(stock))
    for step in range(STEPS):
        losses = fitting.step(min(1, (step + 1) / 100, 0.01 + (1 - step / STEPS) / 0.65))
        if step % 1000 == 0:
            print(f"comparer: step {step},", ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items()))
    return fitting.network.cpu().state_dict()
