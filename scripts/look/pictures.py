"""The pictures that the look is taught on. All are drawn; none is of a patient."""

from copy import deepcopy

import cv2
import numpy as np
from phantom import body

from cxrfusion.cohort.simulate.chest import frontal_film, lateral_film

FRONTAL, LATERAL, OTHER = range(3)
SIDE = 96
Rng = np.random.Generator


def _unit(picture: np.ndarray, tail: float = 0) -> np.ndarray:
    low, high = np.percentile(picture, [tail, 100 - tail])
    return np.float32((picture - low) / (high - low + 1e-6)).clip(0, 1)


def _noise(cells: int, rng: Rng) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _framed(picture: np.ndarray, centre: tuple[float, float], size: tuple[float, float], rng: Rng) -> np.ndarray:
    """A tilted and slightly warped cut, of `size` pixels about `centre`, each as (x, y)."""
    across, down = np.meshgrid(*[np.linspace(-0.5, 0.5, SIDE, dtype=np.float32)] * 2)
    tilt = float(np.clip(rng.laplace(0, 0.08), -0.45, 0.45))
    x = (across + tilt * down + rng.normal(0, 0.045) + 0.012 * _noise(4, rng)) * size[0] + centre[0]
    y = (down - tilt * across + rng.normal(0, 0.045) + 0.012 * _noise(4, rng)) * size[1] + centre[1]
    return cv2.remap(picture, np.float32(x), np.float32(y), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _developed(picture: np.ndarray, rng: Rng) -> np.ndarray:
    """As one of many detectors and processors would show it."""
    u = rng.uniform
    picture = _unit(picture)
    picture = (
        _unit(1 - np.exp(-u(0.01, 3.5) * picture)) if rng.random() < 0.6 else picture
    )  # scatter flattens the dense
    picture = _unit(picture - u(0, 0.8) ** 2 * cv2.GaussianBlur(picture, (0, 0), u(3, 14)))
    picture = _unit(
        picture + u(0, 0.1) * _noise(3, rng) + u(0, 0.8) ** 3 * np.linspace(0, 1, SIDE)[:, None], u(0, 3) ** 2
    )
    picture **= np.exp(u(-0.6, 0.9))
    if rng.random() < 0.5:  # the window leaves thin parts black
        picture = _unit(picture.clip(np.percentile(picture, u(0, 30))))
    if rng.random() < 0.25:
        picture = np.float32(cv2.createCLAHE(u(1, 4), (3, 3)).apply(np.uint8(picture * 255)) / 255)
    return picture


def _point(rng: Rng) -> tuple[int, int]:
    return int(rng.integers(SIDE)), int(rng.integers(SIDE))


def _marked(picture: np.ndarray, rng: Rng) -> np.ndarray:
    """With wires, devices, letters, grain and blur."""
    marks = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(rng.poisson(1.2)):
        path = np.cumsum(np.cumsum(rng.normal(0, 2, (12, 2)), 0), 0) + _point(rng)
        cv2.polylines(marks, [np.int32(path)], False, int(rng.uniform(15, 90)), 1, cv2.LINE_AA)
    for _ in range(rng.poisson(0.5)):
        cv2.circle(marks, _point(rng), int(rng.integers(1, 6)), int(rng.uniform(40, 220)), -1, cv2.LINE_AA)
    for _ in range(rng.poisson(0.8)):
        word = str(rng.choice(["R", "L", "AP", "a", "PORTABLE"]))
        cv2.putText(marks, word, _point(rng), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.15, 0.35), 255)
    grain = rng.uniform(0, 0.025) * (_noise(SIDE, rng) + _noise(int(rng.integers(12, 48)), rng))
    side = int(rng.uniform(40, 130))
    small = cv2.resize(np.float32(picture + marks / 255 + grain).clip(0, 1), (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, (SIDE, SIDE))


def _bordered(picture: np.ndarray, rng: Rng) -> np.ndarray:
    if rng.random() < 0.7:
        return picture
    widths = (rng.uniform(0, rng.choice([0.15, 0.15, 0.6]), 4) * SIDE * (rng.random(4) < 0.6)).astype(int)
    grey = float(rng.choice([0, 0, 0, 1, rng.random()]))
    padded = np.pad(picture, widths.reshape(2, 2), constant_values=grey)
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.normal(0, 12) * (rng.random() < 0.35), 1)
    return cv2.warpAffine(cv2.resize(padded, (SIDE, SIDE)), turn, (SIDE, SIDE), borderValue=grey)


def _page(rng: Rng) -> np.ndarray:
    page, height = np.full((3 * SIDE, 3 * SIDE), 255, np.uint8), int(rng.uniform(6, 36))
    for y in range(int(rng.uniform(10, 60)), int(rng.uniform(120, 285)), height):
        x, end = int(rng.uniform(10, 30)), rng.uniform(120, 280)
        while x < end:
            width = int(rng.uniform(3, 40))
            cv2.line(
                page, (x, y), (x + width, y), int(rng.uniform(0, 120)), max(1, int(height * rng.uniform(0.1, 0.4)))
            )
            x += width + int(rng.uniform(3, 16))
    for _ in range(rng.poisson(1)):
        cv2.rectangle(page, tuple(3 * np.array(_point(rng))), tuple(3 * np.array(_point(rng))), 0, 2)
    return _unit(cv2.resize(page, (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def _limbs(rng: Rng) -> np.ndarray:
    """Bones in flesh: an arm, a joint, a hand or, if short and thick, a skull."""
    flesh, bones, count = np.zeros((SIDE, SIDE), np.float32), np.zeros((SIDE, SIDE), np.float32), rng.integers(1, 7)
    joint = _point(rng) if count > 2 else tuple(rng.integers(35, 61, 2).tolist())
    for _ in range(count):
        end, width = np.int32(joint + rng.normal(0, rng.choice([6, 60]), 2)), rng.uniform(20, 75) / count
        cv2.line(flesh, joint, tuple(end), 1, int(width) + 1)
        cv2.line(bones, joint, tuple(end), 1, int(width * rng.uniform(0.3, 0.9)) + 1)
    hollow = bones - rng.uniform(0, 0.8) * cv2.GaussianBlur(bones, (0, 0), 2)
    return _developed(cv2.GaussianBlur(flesh, (0, 0), rng.uniform(1, 4)) + hollow * (1 + 0.2 * _noise(12, rng)), rng)


def _pattern(rng: Rng) -> np.ndarray:
    """Clouds, ramps and shapes, which stand for photographs, charts and test cards."""
    picture = sum(rng.random() ** 3 * _noise(cells, rng) for cells in (2, 4, 8, 20, SIDE))
    picture = _unit(picture) * (rng.random() < 0.8)
    for _ in range(rng.poisson(rng.choice([0.3, 3, 20]))):
        grey, line = rng.random(), int(rng.choice([-1, -1, 1]))
        if rng.random() < 0.5:
            cv2.rectangle(picture, _point(rng), _point(rng), grey, line)
        else:
            cv2.ellipse(picture, _point(rng), rng.integers(2, 40, 2).tolist(), rng.uniform(0, 180), 0, 360, grey, line)
    return picture


def _askew(volume: np.ndarray, rng: Rng) -> np.ndarray:
    shifts = np.linspace(-1, 1, volume.shape[2]) * rng.normal(0, 4)
    return sum(np.roll(volume[..., depth], round(shift), 1) for depth, shift in enumerate(shifts))


def chests(seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Frontal films of one body, about as the crop leaves them, each with its lungs."""
    rng, drawn = np.random.default_rng(seed), []
    volume, lungs = body(rng)
    height, width = (np.flatnonzero(lungs.max(axis) > 0.5) for axis in (1, 0))
    for index in range(12):
        if index % 4 == 0:
            front = _askew(volume, rng)
        wide, tall = len(width) * rng.uniform(1.02, 1.5), len(height) * rng.uniform(1.1, 1.7)
        place = (42, height.mean() + 0.25 * (tall - len(height))), (wide, tall)
        twin = deepcopy(rng)  # so that the lungs are moved as the film is
        mask, film = _framed(lungs, *place, twin), _marked(_developed(_framed(front, *place, rng), rng), rng)
        drawn.append((film, mask.clip(0, 1)))
    return drawn


def pictures(seed: int) -> list[tuple[np.ndarray, int]]:
    """Some from one body, and some of other things, each with its kind. Frontal films are upright and bone bright."""
    rng = np.random.default_rng(seed)
    u, volume = rng.uniform, body(rng)[0]
    side = cv2.resize(volume.sum(1), (62, 112))  # 28 px to the unit
    drawn = []
    for index in range(24):
        if index % 8 == 0:  # the patient stands a little askew
            front = _askew(volume, rng)
        wide = u(40, 76) if index % 6 else u(70, 105)
        tall = min(wide * u(0.72, 1.3), u(52, 90))
        drawn.append((_framed(front, (42, u(36, 50)), (wide, tall), rng), FRONTAL))
    for _ in range(8):
        tall = u(48, 76)
        drawn.append((_framed(side, (32, u(38, 50)), (tall * u(0.6, 1), tall), rng), LATERAL))
    drawn.append((_framed(front, (42, u(88, 94)), (u(45, 65), u(38, 48)), rng), OTHER))
    drawn.append((_framed(volume[int(u(24, 70))].T.copy(), (42, 22), (u(45, 75), u(30, 55)), rng), OTHER))
    drawn = [(_developed(picture, rng), kind) for picture, kind in drawn]
    pattern = str(rng.choice(["lobar", "apical", "peripheral", "central", "patchy"]))
    drawn += [(frontal_film(SIDE, pattern, rng.random(), rng), FRONTAL), (_limbs(rng), OTHER), (_pattern(rng), OTHER)]
    drawn.append((lateral_film(SIDE, rng), LATERAL) if seed % 2 else (_page(rng), OTHER))
    return [(_bordered(_marked(each, rng) if rng.random() < 0.85 else each, rng), kind) for each, kind in drawn]
