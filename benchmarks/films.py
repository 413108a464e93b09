"""The CGAN's films beside real ones and simpler generators': `python -m benchmarks.films DATA`.

Each learns from 1,500 films of `kermany`. A logistic regression is trained on as many of its films, and tested on the
last third's real ones. EfficientNet measures them too, since ResNet18 is also the CGAN's judge.
"""

import time
from collections.abc import Callable

import numpy as np
from sklearn.decomposition import PCA

from benchmarks.rivals import last_third
from benchmarks.study import RESULTS, ROOT, Record, public_data, study
from cxrfusion.cohort.cases import Cases
from cxrfusion.features.extract import extract
from cxrfusion.features.extractor import Extractor, Weights
from cxrfusion.features.weights import pin
from cxrfusion.pipeline.parameters import load_parameters
from cxrfusion.prepare.films import Films
from cxrfusion.synthesis.cgan import FilmGan
from cxrfusion.synthesis.copies import copy_check
from cxrfusion.synthesis.films import JUDGED
from cxrfusion.synthesis.measures import ON_FILMS, kernel_distance, thumbnails, utility
from cxrfusion.synthesis.sampling import few_of_each
from cxrfusion.synthesis.sketches import Sketcher

SETTINGS = load_parameters(ROOT / "params.yaml").cgan
TRUNKS = {"resnet": SETTINGS.judge, "efficientnet": "efficientnet_b0.ra_in1k"}
Draw = Callable[[], np.ndarray]  # a film for each real one's label


def _features(films: np.ndarray, trunk: str) -> np.ndarray:
    return extract(Extractor(trunk=pin(trunk, Weights()), size=SETTINGS.size), Films.of(films), Weights())


def _reduced(films: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Draw:
    return lambda: Films.of(Films.of(films).at(64)).at(SETTINGS.size)


def _gaussian(films: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Draw:
    basis, rng = PCA(400, random_state=0), np.random.default_rng(0)
    scores = basis.fit_transform(np.float32(films).reshape(len(films), -1))
    for own in (labels == label for label in np.unique(labels)):
        scores[own] = rng.multivariate_normal(scores[own].mean(0), np.cov(scores[own].T), own.sum())
    return lambda: np.uint8(basis.inverse_transform(scores).clip(0, 255).round()).reshape(films.shape)


def _sketches(films: np.ndarray, labels: np.ndarray, groups: np.ndarray, fitted: bool = False) -> Draw:
    rows, judged = np.empty((len(films), 0)), few_of_each(np.arange(len(films)), labels, JUDGED)
    gan = FilmGan(Sketcher(films, rows, labels, groups, SETTINGS.neighbours, 0), labels.max() + 1, SETTINGS, 0)
    if fitted:
        judge = Extractor(trunk=pin(SETTINGS.judge, Weights()), size=SETTINGS.size)
        gan.fit(_features(films[judged], SETTINGS.judge), rows[judged], labels[judged], judge, Weights())
    return lambda: gan.draw(rows, labels)


MAKERS: dict[str, Callable[..., Draw]] = {
    "real films": lambda films, *_: lambda: films,
    "real films reduced to 64 px": _reduced,
    "a Gaussian for each class on 400 principal components": _gaussian,
    "the CGAN's sketches alone": _sketches,
    "the CGAN": lambda *given: _sketches(*given, fitted=True),
}

if __name__ == "__main__":
    record = Record("films", RESULTS)
    with study("kermany", public_data(), approaches=["cascade"]) as project:
        project.stages("plan", "ingest", "images")
        cases = Cases.load(project.layout.cases)
        fold = last_third(cases)
        train = np.sort(np.random.default_rng(0).permutation(fold.known)[:1500])
        seen, unseen = (Films.load(project.layout.images).take(rows).at(SETTINGS.size) for rows in (train, fold.test))
    real = {name: (_features(seen, trunk), _features(unseen, trunk)) for name, trunk in TRUNKS.items()}
    for title, maker in MAKERS.items():
        start = time.perf_counter()
        draw = maker(seen, cases.labels[train], cases.groups[train])
        found, made = {"seconds": time.perf_counter() - start}, draw()
        for name, (own, theirs) in real.items():
            fake = own if made is seen else _features(made, TRUNKS[name])
            useful = utility(ON_FILMS, fake, own, cases.labels[train], theirs, cases.labels[fold.test])
            found |= {f"auroc_{name}": useful.synthetic_only, f"kid_{name}": kernel_distance(fake, theirs)}
        record[title] = found | {"copies": int(copy_check(*map(thumbnails, (made, seen, unseen)))["copies"])}
