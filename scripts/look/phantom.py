"""A random body in three dimensions, so that one anatomy gives frontal films, lateral films and CT slices.

Arrays are (y, x, z): y runs from the head down, x to the patient's left and z to the back. The chest spans -1 to 1.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

Y = np.linspace(-1.5, 2.5, 112, dtype=np.float32)[:, None, None]
X = np.linspace(-1.5, 1.5, 84, dtype=np.float32)[None, :, None]
Z = np.linspace(-1.1, 1.1, 44, dtype=np.float32)[None, None, :]


def _inside(distance: np.ndarray, softness: float = 0.04) -> np.ndarray:
    return (0.5 + distance / (2 * softness)).clip(0, 1)


def _lumps(cells: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise, with about this many cells a side."""
    noise = rng.standard_normal((cells, cells, cells), np.float32)
    for axis, size in enumerate((Y.size, X.size, Z.size)):
        weights = ndimage.zoom(np.eye(cells, dtype=np.float32), (size / cells, 1), order=2)
        noise = np.moveaxis(np.tensordot(weights, noise, (1, axis)), 0, axis)
    return noise


def body(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Density, with 1 for soft tissue; and as (y, x), the lungs seen from the front, behind the heart too."""
    u, out = rng.uniform, np.abs(X)
    z = Z + u(0.05, 0.35) * (Y.clip(-1.2, 1) + 0.1) ** 2 - 0.1  # the curve of the back

    def ball(centre: Sequence[float], axes: Sequence[float], x: np.ndarray = X, softness: float = 0.08) -> np.ndarray:
        parts = (((each - at) / size) ** 2 for each, at, size in zip((Y, x, z), centre, axes, strict=True))
        return _inside(1 - sum(parts), softness)

    wide, deep, fat, top = u(0.66, 0.88), u(0.42, 0.72), u(0.04, 0.4), u(-1.1, -0.92)
    around = np.hypot(X / (wide + fat), z / (deep + 0.8 * fat))
    trunk = _inside(1 - around) * _inside(Y - top - u(0.1, 0.4) * out - u(0.2, 0.6) * z**2)
    neck = _inside(u(0.2, 0.36) - np.hypot(X, z)) * (Y < 0)
    head = ball((u(-2, -1.55), u(-0.2, 0.2), -0.15), (0.55, 0.42, 0.6))
    shoulders = ball((top + 0.42, wide + 0.05, 0.12), (u(0.2, 0.4), u(0.15, 0.45), u(0.2, 0.4)), out)
    raised = u(0.1, 0.7) if rng.random() < 0.55 else u(1.2, 2.9)
    reach, forward = (out - wide - 0.2, Y - top - 0.42), u(0, 1.2) * (raised > 1)
    along = reach[0] * np.sin(raised) + reach[1] * np.cos(raised)
    across = np.hypot(reach[0] * np.cos(raised) - reach[1] * np.sin(raised), z - 0.1 + forward * along)
    arms, humeri = (_inside(width - across) * _inside(along + 0.08) for width in (u(0.14, 0.26), 0.07))
    breasts = ball((u(0.1, 0.5), 0.5, -deep - 0.5 * fat), np.array([0.36, 0.38, 0.3]) * u(0.1, 1.2), out)
    flesh = np.maximum.reduce(np.broadcast_arrays(trunk, neck, head, shoulders, arms, breasts))

    narrowing = (1 - ((0.35 - Y).clip(0) / (0.26 - top)) ** u(1.2, 3.6)).clip(1e-4) ** 0.5
    cage = 1 - np.hypot(X / wide, z / deep) / narrowing
    dome = u(0.15, 0.75) + u(-0.05, 0.14) * (X > 0) + u(0.4, 1.5) * (out - 0.36) ** 2
    dome = dome + u(0.1, 0.6) * (z + 0.15) ** 2 + u(0.05, 0.3) * z
    lungs = _inside(cage.max(2)) * _inside(dome.min(2) + 0.04 - Y[..., 0]) * _inside(out[..., 0] - 0.1)
    if rng.random() < 0.25:  # an effusion
        dome = np.minimum(dome, np.where(X * rng.choice([-1, 1]) > u(-1, 0), np.float32(u(-0.4, 0.5)), 9))
    level = float(dome.min())
    heart = ball((level - u(0, 0.2), u(0.04, 0.2), -0.35 * deep), (u(0.28, 0.5), u(0.27, 0.52), u(0.26, 0.42)))
    middle = _inside(u(0.08, 0.3) - np.abs(X - u(-0.05, 0.08)) - u(0, 0.25) * np.abs(z), u(0.04, 0.14))
    knob = ball((-0.45, 0.12, 0.1), np.array([0.12, 0.12, 0.3]) * u(0.3, 1.3))
    hila = ball((-0.12, 0.2, 0.05), (0.4, 0.3, 0.3), out, 1) * (u(0.1, 0.5) + 0.15 * _lumps(30, rng))
    disease = (_lumps(int(u(5, 28)), rng) + u(-1.5, 1.4) + u(-0.7, 0.7) * X + u(0, 0.8) * Y).clip(0, 1)
    if rng.random() < 0.06:  # one lung is white
        disease = np.maximum(disease, X * rng.choice([-1, 1]) > 0)
    air = _inside(cage) * _inside(dome - Y, u(0.03, 0.12)) * (1 - np.maximum(np.maximum(heart, middle), knob))
    air = air * (1 - hila) * (1 - u(0, 0.95) * disease * (rng.random() < 0.6)) * u(0.72, 0.95)
    windpipe = _inside(0.05 - np.hypot(X, z), 0.03) * (Y < -0.3) * 0.8
    gas = (_lumps(16, rng) - u(0.6, 2)).clip(0, 0.8) * _inside(Y - level - 0.25) * _inside(cage - 0.1)
    stomach = ball((level + 0.32, 0.38, -0.1), np.array([0.16, 0.22, 0.2]) * u(0.1, 1.4)) * 0.7

    spacing = u(30, 46)
    bands = _inside(np.sin(spacing * (Y + u(0.2, 0.5) * z) + u(0, 6)) - 0.2, 0.4)
    ribs = bands * _inside(0.05 - np.abs(cage + 0.05)) * (level + 0.75 > Y) * _inside(z + deep * u(0.3, 0.9), 0.2)
    curve = u(-0.05, 0.05) * np.sin(2.5 * Y + u(0, 6))
    spine = _inside(u(0.07, 0.12) - np.hypot(X - curve, z - u(0.5, 0.7) * deep * narrowing.clip(0.5)))
    spine = spine * (0.75 + 0.25 * np.sin(1.1 * spacing * Y))
    clavicles = _inside(0.04 - np.hypot(Y - top - u(0.3, 0.5) + u(0, 0.4) * out, (z + 0.25) / 2)) * (out < wide + 0.1)
    sternum = ball((-0.2, 0, -deep - 0.03), (0.55, 0.08, 0.06))
    blades = ball((-0.4, wide * u(0.75, 1.05), deep * 0.8), (0.38, 0.2, 0.05), out)
    pelvis = ball((level + 1.55, 0.45, 0.2), (0.38, 0.32, 0.12), out)
    bone = u(0.1, 1.2) * (u(0.2, 1.3) * ribs + u(0, 1) ** 2 * spine + clavicles + sternum + blades + humeri + pelvis)
    return np.float32(
        flesh * (1 - np.maximum.reduce(np.broadcast_arrays(air, windpipe, gas, stomach)) + bone)
    ), np.float32(lungs)
