"""What is to be computed from each film, said exactly enough to serve as a cache key and in a saved model."""

import hashlib

from cxrfusion.core.documents import Section
from cxrfusion.core.parameters import Augmentation

UNTRAINED = "untrained"


class Weights(Section):
    """Where networks get their starting weights."""

    pretrained: bool
    folder: str | None = None


class Trunk(Section):
    """A network and the exact weights that it starts from."""

    name: str  # a timm name, or ARCHITECTURE@SOURCE
    sha256: str  # of the weights file, or UNTRAINED
    mean: float  # the grey level, in [0, 1], and the spread that the weights expect
    std: float

    @property
    def architecture(self) -> str:
        return self.name.partition("@")[0]


class Extractor(Section):
    """A frozen trunk, or else the descriptor called `output`."""

    trunk: Trunk | None = None
    output: str = "pooled"
    size: int  # px
    equalise: bool = False
    augmentation: Augmentation | None = None
    view: int = 0  # which of a film's seeded augmentations

    @property
    def key(self) -> str:
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:10]
        return f"{self.trunk.architecture + '-' if self.trunk else ''}{self.output}-{digest}"
