"""What the plan asks the two GAN stages to make, and what they hand on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import Field

from cxrfusion.features.extractor import Weights
from cxrfusion.pipeline.arrays import Floats, Ints, Pixels
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Modality
from cxrfusion.pipeline.storage import atomic, read_arrays, write_arrays, write_text
from cxrfusion.prepare.folds import fits_of, load_folds
from cxrfusion.synthesis.quality import ByFold, Measured, Utility

ABOUT = "about.txt"


class SynthesisPlan(Section):
    modalities: list[Modality] = Field(default_factory=list)  # none if no approach wants synthetic cases
    max_ratio: float | None = None
    weights: Weights = Weights()  # of the trunk that judges films

    def fill(
        self,
        make: Callable[..., Measured | None],
        modality: Modality,
        layout: Layout,
        folder: Path,
        settings: Section,
        seed: int,
    ) -> ByFold:
        """Have `make` write each fold's cases into `folder`, and return the measures that it gives for each."""
        from cxrfusion.cohort.cases import Cases
        from cxrfusion.pipeline.workers import spread

        folds = fits_of(Cases.load(layout.cases), load_folds(layout.folds)) if self.modalities else []
        with atomic(folder, folder=True) as scratch:
            write_text(scratch / ABOUT, "Synthetic cases, a file for each fold.\n")  # dvc.yaml says why
            work = partial(make, folder=scratch, layout=layout, plan=self, settings=settings, seed=seed)
            found = list(spread(work, folds, "GAN folds", modality not in self.modalities, accelerated=True))
        made = {fold.key: each for fold, each in zip(folds, found, strict=True) if each}
        useful = [each.utility for each in made.values() if each.utility]
        return ByFold(folds=made, **({"utility": Utility.mean(useful)} if useful else {}))


@dataclass(frozen=True)
class Synthetic:
    """One fold's synthetic cases."""

    labels: Ints
    rows: Floats | None = None  # (cases, coded columns), like the completed table
    films: Pixels | None = None

    def save(self, folder: Path, fold: str) -> None:
        write_arrays(folder / f"{fold}.npz", ((name, array) for name, array in vars(self).items() if array is not None))

    @classmethod
    def load(cls, folder: Path, fold: str) -> "Synthetic | None":
        path = folder / f"{fold}.npz"
        return cls(**read_arrays(path)) if path.is_file() else None
