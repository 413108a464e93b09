"""A look at a film's pixels: is it a frontal chest film, and is it upright and bone bright?

A small network judges each film alone, so no label and no other patient plays a part. It was taught on drawn pictures
only, by scripts/look.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from cxrfusion.cohort.films.convolutions import convolve, layers_in
from cxrfusion.cohort.films.faults import SEEN_LATERAL, SEEN_OTHER
from cxrfusion.pipeline.arrays import Floats

WEIGHTS = Path(__file__).with_name("look.safetensors")
STRIDES = (2, 2, 1, 2, 1, 2, 1)  # of its 3 x 3 convolutions
_SIDE = 64
# How sure it must be that a film is no frontal chest. A lung that is all white is little like the drawn ones, and the
# sickest patients must not be the ones left out.
_SURE = {SEEN_LATERAL: 0.6, SEEN_OTHER: 0.97}
_SURE_OF_POSE = 0.7  # in doubt, a film stays as it is


class Pose(NamedTuple):
    """How a film lies. A mirror image is no pose, since some hearts are on the right."""

    negative: bool = False
    turns: int = 0  # quarter turns, anticlockwise

    def undone(self, film: np.ndarray, white: int) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(white - film if self.negative else film, -self.turns))

    @property
    def changes(self) -> list[str]:
        return ["negative"] * self.negative + ["turned"] * bool(self.turns)


POSES = [Pose(negative, turns) for negative in (False, True) for turns in range(4)]


def glimpse(film: Floats) -> Floats:
    """What the network sees. That of a negative is minus that of the film."""
    small = cv2.resize(film.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return (small - small.mean()) / (small.std() + 1e-6)


def _logits(glimpses: Floats) -> Floats:
    *convolutions, (weight, bias) = layers_in(WEIGHTS)
    maps = glimpses[..., None]
    for layer, stride in zip(convolutions, STRIDES, strict=True):
        maps = np.maximum(convolve(maps, layer, stride), 0)
    return maps.transpose(0, 3, 1, 2).reshape(len(maps), -1) @ weight.T + bias


def scores(film: Floats) -> Floats:
    """Log odds, up to a constant, of each pose of a frontal film, of a lateral film and of anything else.

    They are the mean over the film in all eight poses, so a turned film gets the very scores of the upright one.
    """
    seen = glimpse(film)
    logits = _logits(np.stack([np.rot90(-seen if pose.negative else seen, pose.turns) for pose in POSES]))
    for own, pose in zip(logits, POSES, strict=True):
        own[: len(POSES)] = np.roll(own[: len(POSES)].reshape(2, 4), (pose.negative, -pose.turns), (0, 1)).ravel()
    return logits.mean(0)


def judged(logits: Floats) -> tuple[Pose, str | None]:
    """From a film's `scores`: its pose, and why it is no frontal chest film, if so."""
    *poses, lateral, other = np.exp(logits - logits.max())
    fault = SEEN_LATERAL if lateral > other else SEEN_OTHER
    if lateral + other > _SURE[fault] * (lateral + other + sum(poses)):
        return Pose(), fault
    return POSES[int(np.argmax(poses))] if max(poses) > _SURE_OF_POSE * sum(poses) else Pose(), None
