"""Times the steps that replace a stock library call, beside that call, in one run.

Run `python benchmarks/speed.py` from the repository's root. It writes benchmarks/out/speed.json.
"""

import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ctgan import CTGAN
from sklearn.decomposition import PCA
from sklearn.feature_selection import mutual_info_classif

from cxrfusion.cohort.simulate.patients import draw_patients
from cxrfusion.core.parameters import load_parameters
from cxrfusion.core.storage import write_json
from cxrfusion.features.information import mutual_information
from cxrfusion.prepare.projection import mle_dimension
from cxrfusion.synthesis.ctgan import synthetic_rows

Pair = tuple[Callable[[], object], Callable[[], object]]  # the plain way, and ours
RNG = np.random.default_rng(0)


def information(rows: int, columns: int) -> Pair:
    matrix, labels = RNG.normal(size=(rows, columns)), RNG.integers(0, 3, rows)
    return lambda: mutual_info_classif(matrix, labels), lambda: mutual_information(matrix, labels, 0)


def pca(rows: int, columns: int) -> Pair:
    matrix = RNG.normal(size=(rows, 20)) @ RNG.normal(size=(20, columns)) + RNG.normal(size=(rows, columns))
    return lambda: PCA("mle").fit(matrix), lambda: mle_dimension(PCA().fit(matrix).explained_variance_, rows)


def ctgan(medications: int, steps: int = 30) -> Pair:
    """With under 500 rows, where the library is at its quickest, and the same widths, batches and steps."""
    hidden, record = draw_patients(480, medications, RNG)
    table = record.drop(columns=["sex", "nationality"]).apply(lambda cells: cells.fillna(cells.median()))
    labels, flags = np.unique(hidden["leaf"], return_inverse=True)[1], list(table.filter(like="med_"))
    ours = load_parameters().ctgan.model_copy(update={"steps": steps})
    widths, epochs = (ours.width, ours.width), steps // (len(table) // ours.batch_size)
    plain = CTGAN(ours.noise, widths, widths, batch_size=ours.batch_size, epochs=epochs, pac=ours.pac)
    levels = [2 * (name in flags) for name in table]
    return (
        lambda: (plain.fit(table.assign(leaf=labels), [*flags, "leaf"]), plain.sample(len(table))),
        lambda: synthetic_rows(table.to_numpy(np.float32), labels, levels, labels, ours, 0),
    )


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    warnings.simplefilter("ignore")
    for work in ctgan(1, steps=3):  # the first optimiser pays for imports
        work()
    pairs = {
        "mutual information, 400 x 500": information(400, 500),
        "mutual information, 1306 x 3673": information(1306, 3673),
        "PCA dimension, 400 x 60": pca(400, 60),
        "PCA dimension, 3000 x 400": pca(3000, 400),
        "CTGAN, 48 columns": ctgan(20),
        "CTGAN, 642 columns": ctgan(614),
    }
    found = {}
    for name, (plain, ours) in pairs.items():
        plain_s, ours_s = seconds(plain), seconds(ours)
        found[name] = {"plain_s": plain_s, "ours_s": ours_s, "ratio": plain_s / ours_s}
        print(f"{name}: {plain_s:.2f} s plain, {ours_s:.2f} s ours, {plain_s / ours_s:.1f}x", flush=True)
    write_json(Path("benchmarks/out/speed.json"), found, digits=3)


if __name__ == "__main__":
    main()
