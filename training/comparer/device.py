"""Running one function for every pixel of many images, on the GPU or on the processor, and random tensors there."""

import math
import os
from functools import cache

import numba
import torch

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"

if ON_GPU:
    os.environ["NUMBA_CUDA_ARRAY_INTERFACE_SYNC"] = "0"  # PyTorch and the kernels share one stream
    from numba import cuda

    compiled = cuda.jit(device=True, fastmath=True)
else:
    compiled = numba.njit(fastmath=True, error_model="numpy")


def for_each_pixel(function):
    """Turn `function(image, row, column, out, inputs)` into one of the tensors `out` (n, size, size, _) and inputs."""
    body = compiled(function)

    def on_gpu(out, inputs):
        column, row, image = cuda.grid(3)
        body(image, row, column, out, inputs)

    def on_processor(out, inputs):
        for line in numba.prange(out.shape[0] * out.shape[1]):
            for column in range(out.shape[2]):
                body(line // out.shape[1], line % out.shape[1], column, out, inputs)

    kernel = cuda.jit(on_gpu, fastmath=True) if ON_GPU else numba.njit(on_processor, parallel=True)

    def run(out, *inputs):
        inputs = [one.contiguous() for one in inputs]
        if ON_GPU:  # sizes are multiples of 8
            blocks = out.shape[2] // 8, out.shape[1] // 8, len(out)
            kernel[blocks, (8, 8, 1)](cuda.as_cuda_array(out), tuple(map(cuda.as_cuda_array, inputs)))
        else:
            kernel(out.numpy(), tuple(one.numpy() for one in inputs))
        return out

    return run


@cache
def constant(*values):
    return torch.tensor(values, dtype=torch.float32, device=DEVICE)


def uniform(low, high, *shape):
    return torch.empty(shape, device=DEVICE).uniform_(low, high)


def log_uniform(low, high, *shape):
    return uniform(math.log(low), math.log(high), *shape).exp()


def normal(deviation, *shape):
    return torch.empty(shape, device=DEVICE).normal_(0, deviation)


def chance(probability, *shape):
    return uniform(0, 1, *shape) < probability


def integers(low, high, *shape):
    return torch.randint(low, high, shape, device=DEVICE)


def where(condition, one, other):
    """Choose along the leading axes, which are the condition's."""
    extra = max(getattr(value, "ndim", 0) for value in (one, other)) - condition.ndim
    return torch.where(condition.reshape(condition.shape + (1,) * extra), one, other)
