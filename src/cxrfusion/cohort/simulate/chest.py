"""Drawing a chest film. Coordinates run from -1 to 1; x grows to the patient's left, y downwards."""

import cv2
import numpy as np

from cxrfusion.pipeline.arrays import Floats

_DRAWN_AT_MOST = 384  # px; larger films are enlarged from this, then given their own grain


def _edge(distance: Floats, softness: float) -> Floats:
    """Near 1 where `distance` is positive, near 0 where it is negative."""
    return 0.5 + 0.5 * np.tanh(distance / softness)


def _radius(x: Floats, y: Floats, centre: tuple[float, float], axes: tuple[float, float]) -> Floats:
    return np.hypot((x - centre[0]) / axes[0], (y - centre[1]) / axes[1])


def _texture(side: int, cells: int, rng: np.random.Generator) -> Floats:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


def _pose(side: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    axis = np.linspace(-1, 1, side, dtype=np.float32)
    across, down = np.meshgrid(axis, axis)
    tilt = rng.normal(0, 0.035)
    x = (across + tilt * down + rng.normal(0, 0.035)) * rng.uniform(0.95, 1.15)
    y = (down - tilt * across + rng.normal(0, 0.035)) * rng.uniform(0.95, 1.12)
    return x + 0.012 * _texture(side, 5, rng), y + 0.015 * _texture(side, 5, rng)


def _ribs(phase: Floats) -> Floats:
    return _edge(np.sin(phase) - 0.35, 0.3)


def _opacity(x: Floats, y: Floats, pattern: str, extent: float, rng: np.random.Generator) -> Floats:
    side, size = float(rng.choice([-1, 1])), 0.55 + 0.7 * extent
    mottle = _texture(len(x), 18, rng)

    def cloud(centre: tuple[float, float], axes: tuple[float, float]) -> Floats:
        return np.exp(-(_radius(x, y, centre, (axes[0] * size, axes[1] * size)) ** 2))

    if pattern == "lobar":
        lobe = _radius(x, y, (0.42 * side, rng.uniform(-0.15, 0.3)), (0.3 * size, 0.22 * size))
        return 1.1 * _edge(1 - lobe + 0.1 * mottle, 0.25)
    if pattern == "apical":
        centre = (0.33 * side, rng.uniform(-0.52, -0.38))
        cavity = np.exp(-(((_radius(x, y, centre, (0.075, 0.075)) - 1) / 0.35) ** 2))
        return cloud(centre, (0.25, 0.2)) * (0.8 + 0.4 * _texture(len(x), 48, rng)) + 0.5 * cavity
    if pattern == "peripheral":
        return (cloud((-0.58, 0.2), (0.2, 0.45)) + cloud((0.6, 0.2), (0.2, 0.45))) * (0.85 + 0.25 * mottle)
    if pattern == "central":
        return (cloud((-0.2, -0.08), (0.22, 0.3)) + cloud((0.22, -0.12), (0.22, 0.3))) * (0.75 + 0.3 * mottle)
    return 0.7 * _edge(_texture(len(x), 9, rng) + 0.4 * mottle - 1.3 + extent, 0.5)


def _expose(density: Floats, size: int, rng: np.random.Generator) -> Floats:
    film = cv2.resize(density, (size, size), interpolation=cv2.INTER_CUBIC).clip(0, None) ** rng.uniform(0.85, 1.2)
    return (0.03 + 0.85 * film + 0.012 * rng.standard_normal(film.shape, np.float32)).clip(0, 1)


def frontal_film(size: int, pattern: str, extent: float, rng: np.random.Generator) -> Floats:
    """(size, size) in [0, 1], bone bright. `extent`, from 0 to 1, is how much disease shows."""
    side = min(size, _DRAWN_AT_MOST)
    x, y = _pose(side, rng)
    out = np.abs(x)
    half_width = 0.17 + (rng.uniform(0.8, 0.9) - 0.17) * _edge(y + 0.8 - 0.16 * out, 0.07)
    body = _edge(half_width - out, 0.05) * (0.58 + 0.14 * _edge(y - 0.45, 0.3))

    dome = rng.uniform(0.38, 0.55) + 0.05 * (x > 0) + 1.5 * (out - 0.33) ** 2
    cage = 1 - _radius(out, y, (0.24, 0.3), (rng.uniform(0.45, 0.52), 1.02))
    midline = 0.1 + 0.12 * _edge(-y - 0.66, 0.08)
    lungs = _edge(cage, 0.04) * _edge(out - midline, 0.035) * _edge(dome - y, 0.02)
    heart = _edge(1 - _radius(x, y, (0.1, 0.27), (rng.uniform(0.27, 0.38), 0.31)), 0.07)
    knob = _edge(1 - _radius(x, y, (0.11, -0.3), (0.09, 0.09)), 0.2)
    vessels = np.exp(-(_radius(out, y, (0.16, -0.02), (0.3, 0.42)) ** 2)) * (0.25 + 0.13 * _texture(side, 40, rng))
    air = lungs * (1 - 0.92 * heart) * (1 - 0.8 * knob) * (1 - vessels)
    if extent:
        air *= 1 - ((0.35 + 0.55 * extent) * _opacity(x, y, pattern, extent, rng)).clip(0, 1)

    spacing, slope, offset = rng.uniform(34, 44), rng.uniform(0.5, 0.95), rng.uniform(0, 6.3)
    behind = _ribs(spacing * (y - slope * (out - 0.2) ** 2) + offset)
    ahead = _ribs(0.8 * spacing * (y + 0.6 * out) + offset) * _edge(out - 0.35, 0.15)
    ribs = (0.085 * behind + 0.03 * ahead) * _edge(cage + 0.07, 0.03) * _edge(0.65 - y, 0.15) * _edge(out - 0.08, 0.03)
    clavicles = (
        0.12
        * _edge(0.022 - np.abs(y + 0.52 + rng.uniform(0.15, 0.35) * out), 0.01)
        * _edge(0.3 - np.abs(out - 0.38), 0.03)
    )
    spine = _edge(0.07 - out, 0.02) * (0.14 + 0.025 * np.sin(1.2 * spacing * y + offset))
    trachea = 0.13 * _edge(0.028 - out, 0.012) * _edge(-0.25 - y, 0.08)
    stomach = rng.uniform(0, 0.2) * _edge(1 - _radius(x, y, (0.36, 0.72), (0.13, 0.08)), 0.3)
    tissue = body * (1 + 0.025 * _texture(side, 10, rng) + 0.02 * _texture(side, 44, rng))
    return _expose(tissue - rng.uniform(0.4, 0.48) * air + ribs + clavicles + spine - trachea - stomach, size, rng)


def lateral_film(size: int, rng: np.random.Generator) -> Floats:
    x, y = _pose(min(size, _DRAWN_AT_MOST), rng)
    lung = _edge(1 - _radius(x, y, (0, 0.1), (0.5, 0.8)), 0.06) * _edge(0.5 + 0.3 * x - y, 0.03)
    heart = _edge(1 - _radius(x, y, (-0.22, 0.25), (0.27, 0.27)), 0.1)
    spine = 0.18 * _edge(0.07 - np.abs(x - 0.42 + 0.25 * y**2), 0.02)
    ribs = 0.07 * lung * _ribs(36 * (y + 0.5 * x))
    return _expose(0.7 * _edge(0.66 - np.abs(x), 0.06) - 0.42 * lung * (1 - 0.8 * heart) + spine + ribs, size, rng)
