"""The comparer: a small network that is shown a crop of a photograph and a drawing of a pose in the same crop.

It says where each drawn point really is, as GenFlow (Moon et al. 2024) does, and whether the pose is right.
"""

import torch
from torch import nn
from torch.nn.functional import gelu, interpolate, relu, scaled_dot_product_attention

SIZE, STRIDE, MARGIN = 128, 4, 1.3  # as in posefold.methods.shapes.comparer
REACHES = 1.5, 2.5, 4.0, 6.0  # cells of 8 pixels, over which each head looks for a drawn cell's match


def convolution(inputs, outputs, size=3, stride=1):
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2)
    nn.init.kaiming_normal_(layer.weight, a=0.6)
    nn.init.zeros_(layer.bias)
    return layer


def silent(layer):
    nn.init.zeros_(layer.weight)
    return layer


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = convolution(width, width), silent(convolution(width, width))

    def forward(self, values):
        return relu(values + self.second(relu(self.first(values))))


def halving(inputs, outputs):
    return nn.Sequential(convolution(inputs, outputs, 3, 2), nn.ReLU(), Residual(outputs))


class Encoder(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.stem, self.fine, self.coarse = convolution(channels, 24, 4, 2), halving(24, 32), halving(32, 64)

    def forward(self, image):
        fine = self.fine(relu(self.stem(image)))
        return fine, self.coarse(fine)


def in_heads(tokens):
    return tokens.unflatten(2, (len(REACHES), -1)).transpose(1, 2)


def as_tokens(cells):
    return cells.flatten(2).transpose(1, 2)


def as_cells(tokens, side):
    return tokens.transpose(1, 2).unflatten(2, (side, side))


class Matching(nn.Module):
    """Each drawn cell attends to the photograph's cells, and fetches their features and the way to them."""

    def __init__(self, width):
        super().__init__()
        self.query, self.key = convolution(width, width, 1), convolution(width, width, 1)
        self.value = convolution(width, width - 2 * len(REACHES), 1)
        steps = torch.arange(SIZE // 8) - (SIZE // 8 - 1) / 2
        self.register_buffer("places", torch.cartesian_prod(steps, steps).flip(1))
        self.register_buffer("reaches", torch.tensor(REACHES)[None, :, None, None])

    def forward(self, drawn, seen):
        queries, keys, values = (
            in_heads(as_tokens(one)) for one in (self.query(drawn), self.key(seen), self.value(seen))
        )
        places = self.places.to(values.dtype)
        straying = (places[:, None] - places).square().sum(dim=2) / (-2 * self.reaches.to(values.dtype) ** 2)
        values = torch.cat([values, places.expand(*values.shape[:3], 2)], 3)
        fetched = scaled_dot_product_attention(queries.contiguous(), keys.contiguous(), values, straying)
        ways = fetched[..., -2:] - places
        both = torch.cat([fetched[..., :-2], ways], 3).transpose(1, 2).flatten(2)
        return as_cells(both, SIZE // 8), 8 * ways[:, 2]


class Transformer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])
        self.products, self.mixed = nn.Linear(width, 3 * width), silent(nn.Linear(width, width))
        self.hidden, self.out = nn.Linear(width, 3 * width), silent(nn.Linear(3 * width, width))

    def forward(self, tokens):
        attended = scaled_dot_product_attention(*map(in_heads, self.products(self.norms[0](tokens)).chunk(3, dim=2)))
        tokens = tokens + self.mixed(attended.transpose(1, 2).flatten(2))
        return tokens + self.out(gelu(self.hidden(self.norms[1](tokens))))


class Comparer(nn.Module):
    """`photo` (n, 4, SIZE, SIZE): RGB from 0 to 1, black beyond the image, and 1 there and on known occluders.

    `drawing` (n, 8, SIZE, SIZE): the albedo and 1 if the mesh has colours, 1, the normal's x and y, and the depth
    behind the centre in radii. All are 0 off the object.

    It gives, for each cell of STRIDE pixels, the flow in pixels, the rows (a, b) and (0, c) that whiten the flow's
    error, and the log odds that the point is visible. Then come the log odds that the pose is right, that it is near,
    and that the paint is the mesh's if so. The last output is one head's flow, which only helps learning along.
    """

    def __init__(self):
        super().__init__()
        self.seen, self.drawn, self.matching = Encoder(4), Encoder(8), Matching(64)
        self.overlaid = nn.Sequential(convolution(96, 48, 1), nn.ReLU(), convolution(48, 32), nn.ReLU())
        self.reduced = convolution(32, 64, 3, 2)
        self.joined = nn.Sequential(convolution(4 * 64, 96, 1), nn.ReLU(), Residual(96))
        self.whole, self.positions = halving(96, 128), nn.Parameter(0.2 * torch.randn(64, 128))
        self.reasoning = nn.Sequential(*(Transformer(128) for _ in range(4)), nn.LayerNorm(128))
        self.to_coarse, self.coarse = convolution(128, 96, 1), Residual(96)
        self.to_fine, self.fine = convolution(96, 32, 1), Residual(32)
        self.coarse_head, self.fine_head = silent(convolution(96, 8, 1)), silent(convolution(32, 8))
        self.verdict, self.verdict_head = nn.Linear(2 * 128 + 96, 128), silent(nn.Linear(128, 3))

    def forward(self, photo, drawing):
        colours, hidden = photo[:, :3], photo[:, 3:]
        photo = torch.cat([1.5 * (colours / (colours.mean(dim=(1, 2, 3), keepdim=True) + 0.05) - 0.9), hidden], 1)
        (seen_fine, seen), (drawn_fine, drawn) = self.seen(photo), self.drawn(drawing)
        overlaid = self.overlaid(torch.cat([seen_fine, drawn_fine, seen_fine * drawn_fine.clamp(max=2)], 1))
        fetched, glance = self.matching(drawn, seen)
        joined = self.joined(torch.cat([seen, drawn, fetched, relu(self.reduced(overlaid))], 1))
        tokens = self.reasoning(as_tokens(self.whole(joined)) + self.positions)
        coarse = self.coarse(joined + interpolate(self.to_coarse(as_cells(tokens, 8)), scale_factor=2.0))
        fine = self.fine(overlaid + interpolate(self.to_fine(coarse), scale_factor=2.0))
        broad = interpolate(self.coarse_head(coarse).float(), scale_factor=2.0, mode="bilinear")
        detail = self.fine_head(fine).float()
        flow, rest = 6 * broad[:, :2] + detail[:, :2], 0.5 * (broad + detail)[:, 2:6]
        diagonal = (3 * torch.tanh(rest[:, :2] / 3) - 1.5).exp()
        cells = [flow, diagonal[:, :1], rest[:, 2:3] * diagonal[:, :1], diagonal[:, 1:], 2 * rest[:, 3:]]
        pooled = torch.cat([tokens.mean(dim=1), tokens.amax(dim=1) / 3, coarse.mean(dim=(2, 3))], 1)
        return torch.cat(cells, 1).permute(0, 2, 3, 1), self.verdict_head(relu(self.verdict(pooled))).float(), glance
