"""From traced light to the picture that a camera would store."""

import math
from functools import cache

import torch
from torch.nn.functional import grid_sample, pad

from training.comparer.device import DEVICE, chance, constant, log_uniform, normal, uniform, where


def light_in(traced):
    """Give the light (n, 3, size, size). What bounced is averaged over like neighbours, as its few rays are noisy."""
    traced = traced.permute(0, 3, 1, 2)
    guide, size = torch.cat([traced[:, :1] / 0.15, traced[:, 1:4] / 0.25], 1), traced.shape[2]
    guides, bounced = (pad(one, (2,) * 4, "replicate") for one in (guide, traced[:, 10:13]))
    sums = weights = 0
    for row in range(5):
        for column in range(5):
            window = ..., slice(row, row + size), slice(column, column + size)
            weight = (guides[window] - guide).square().sum(dim=1, keepdim=True).neg().exp()
            sums, weights = sums + weight * bounced[window], weights + weight
    return (traced[:, 7:10] + traced[:, 4:7] * sums / weights).nan_to_num(0, 0, 0).clamp(0, 50)


def photographed(light):
    """Expose, blur, reduce as if the object were smaller, add noise, compress, and enlarge again as a crop does."""
    count, size = len(light), light.shape[2]
    each = count, 1, 1, 1
    tint = (normal(1, count, 3, 1, 1) * where(chance(0.12, count), 0.28, uniform(0.01, 0.08, *each))).exp()
    usual = 0.5 * light.clamp(max=2).mean(dim=(1, 2, 3), keepdim=True) + 0.12
    tones = (light * tint / usual * log_uniform(0.12, 0.55, *each) + 1e-4) ** (1 / uniform(1.6, 2.5, *each))
    black = uniform(-0.04, 0.2, *each)
    tones = ((tones - black) / (1 - black)).clamp(min=0)
    tones = torch.lerp(tones, (1.25 * tones).tanh(), uniform(0, 1, *each))
    tones = torch.lerp(tones.mean(dim=1, keepdim=True), tones, uniform(0.75, 1.3, *each)).clamp(0, 1.1)

    scale = log_uniform(0.38, 2.0, *each).clamp(max=1)
    across, down = torch.fft.rfftfreq(size, device=DEVICE), torch.fft.fftfreq(size, device=DEVICE)[:, None]

    def gaussian(deviation):
        return (-2 * math.pi**2 * deviation**2 * (across**2 + down**2)).exp()

    blur = where(chance(0.05, count), uniform(1, 2.5, *each), uniform(0.05, 0.55, *each) / scale)
    motion = normal(7, 2, *each) * chance(0.06, *each)
    sharpening = 1 + uniform(-0.6, 1.2, *each).clamp(min=0) * (1 - gaussian(1.3 / scale))
    fringes = normal(0.25, 2, count, 3, 1, 1) * chance(0.4, *each) / scale
    response = gaussian(blur) * sharpening * torch.sinc(motion[0] * across + motion[1] * down)
    spectrum = torch.fft.rfft2(tones) * torch.polar(response, 2 * math.pi * (fringes[0] * across + fringes[1] * down))
    grey = spectrum.mean(dim=1, keepdim=True)
    tones = torch.fft.irfft2(grey + (spectrum - grey) * gaussian(uniform(0, 1.2, *each) / scale))

    small = _zoomed(tones, 1 / scale) * where(chance(0.05, count), uniform(0.2, 0.6, *each), 1)
    noise = normal(1, count, 1, size, size) + normal(1, count, 3, size, size) * uniform(0, 1, *each)
    small = _compressed(small + noise * log_uniform(0.001, 0.025, *each), log_uniform(0.004, 0.06, *each))
    return (255 * _zoomed(small.clamp(0, 1), scale)).round().byte()


@cache
def grid_of(size):
    """Give the x and y (size, size, 2) of the pixels' centres, from -1 to 1."""
    steps = (2 * torch.arange(size, device=DEVICE) + 1) / size - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)


def _zoomed(images, factors):
    return grid_sample(images, grid_of(images.shape[2]) * factors, padding_mode="border", align_corners=False)


def _compressed(images, step):
    """Round the cosine transform of each block of 8 pixels, as JPEG does."""
    index, (count, _, size, _) = constant(*range(8)), images.shape
    basis = torch.cos(math.pi * index[:, None] * (index + 0.5) / 8) / where(index == 0, math.sqrt(8), 2.0)[:, None]
    steps = step[..., None, None] * (0.6 + (index + index[:, None]) / 4)
    blocks = images.reshape(count, 3, size // 8, 8, size // 8, 8).transpose(3, 4)
    blocks = basis.T @ (((basis @ blocks @ basis.T) / steps).round() * steps) @ basis
    return blocks.transpose(3, 4).reshape(images.shape)
