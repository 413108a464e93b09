"""What is to be computed from each film, said exactly enough to serve as a cache key and in a saved model."""

import hashlib
from pathlib import Path

from pydantic import Field

from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import Augmentation

UNTRAINED = "untrained"
CPU_BATCH, GPU_BATCH = 8, 64  # films that pass through a trunk at once
POOLED = "pooled"  # the output that is the mean of a trunk's last feature map
ZONES = "zones"  # the output that pools several depths, over the whole film and by zone
FRONT = "front"  # the output that a trunk's last block takes
TRANSFORMERS = "transformers"  # stands as the architecture of an encoder that its own config.json describes


def trunk_name(member: str) -> str:
    """OWNER/REPOSITORY, or a folder, means an encoder in the format of Hugging Face's transformers."""
    name = member.removeprefix("timm/")
    return f"{TRANSFORMERS}@{name}" if "/" in name.partition("@")[0] else name


class Weights(Section):
    """Where networks get their starting weights."""

    pretrained: bool = True
    folder: str | None = None  # the user's own, instead of the hub
    root: Path = Field(default=Path(), exclude=True)  # where a relative folder starts

    def under(self, root: Path) -> "Weights":
        return self.model_copy(update={"root": root})


class Trunk(Section):
    """A network and the exact weights that it starts from."""

    name: str  # a timm name, or ARCHITECTURE@SOURCE
    sha256: str  # of the weights file, or UNTRAINED
    mean: float  # the grey level, in [0, 1], and the spread that the weights expect
    std: float
    revision: str | None = None  # the hub's commit that the weights came from
    bfloat16: bool | None = None  # the precision that it runs in when frozen; None follows the machine

    @classmethod
    def unpinned(cls, name: str) -> "Trunk":
        """Stands in until its weights have been found. No file has this digest, so it cannot be run."""
        return cls(name=name, sha256="", mean=0, std=1)

    @property
    def architecture(self) -> str:
        return self.name.partition("@")[0]

    @property
    def is_timm(self) -> bool:
        return self.architecture != TRANSFORMERS


class Extractor(Section):
    """A frozen trunk, or else the descriptor called `output`."""

    trunk: Trunk | None = None
    output: str = POOLED
    size: int  # px
    equalise: bool = False
    enhanced: bool = True  # or else the film as it was after the crop
    augmentation: Augmentation | None = None
    view: int = 0  # which of a film's seeded augmentations

    @property
    def key(self) -> str:
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:10]
        return f"{self.trunk.architecture + '-' if self.trunk else ''}{self.output}-{digest}"
