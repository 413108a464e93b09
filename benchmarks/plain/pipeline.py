"""`rsna` from its raw files to each approach's AUROC, in one script."""

import numpy as np
import pandas as pd
import torch
from skimage import exposure, img_as_ubyte
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torchvision.transforms import v2

from benchmarks.plain import films, tables
from benchmarks.plain.approaches import APPROACHES, Work
from benchmarks.plain.networks import film_gan
from benchmarks.plain.project import HERE, settings_of
from cxrfusion.cohort.description import Cohort
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.prepare.folds import load_folds
from cxrfusion.synthesis.balance import labels_to_add


def announce(stage: str) -> None:
    print(f"Running stage '{stage}'")


def conditions(components: np.ndarray, labels: np.ndarray, leaves: int) -> np.ndarray:
    return np.hstack([3 * np.eye(leaves)[labels], components / max(components.shape[1], 1) ** 0.5])


def auroc(works: list[Work], approach: str) -> float:
    """Out of fold, after calibration on the validation patients."""
    given = []
    for work in works:
        scores, held = np.log(APPROACHES[approach](work) + 1e-6), work.fold.validation
        if approach != "stack":  # which trained on them
            scores = LogisticRegression().fit(scores[held], work.labels[held]).predict_log_proba(scores)
        given.append(np.exp(scores[work.fold.test]))
    labels = np.concatenate([work.labels[work.fold.test] for work in works])
    return roc_auc_score(np.eye(given[0].shape[1])[labels], np.concatenate(given))


def _features(enhanced: np.ndarray, cropped: np.ndarray, p: Parameters) -> dict[str, list[np.ndarray]]:
    most = settings_of("joint", p).augmentation
    moves = v2.RandomAffine(most.rotation, (most.shift,) * 2, (1 - most.zoom, 1 + most.zoom), most.shear)
    augment = v2.Compose([moves, v2.RandomHorizontalFlip(), v2.RandomVerticalFlip(), v2.ColorJitter(most.brightness)])
    views = [
        np.stack([augment(torch.tensor(each)[None])[0] for each in enhanced])
        for _ in range(settings_of("joint", p).views)
    ]
    equalised = np.stack([img_as_ubyte(exposure.equalize_hist(each)) for each in enhanced])
    small = films.embed(p.model.backbone, enhanced, settings_of("hierarchical", p).size)
    members = [(name, enhanced) for name in settings_of("stack", p).members] + [
        (name, cropped) for name in settings_of("stack", p).plain_members
    ]
    return {
        "hierarchical": [small],
        "logistic": [small],
        "risk": [films.embed(settings_of("risk", p).backbone, enhanced, settings_of("risk", p).size, "fc6")],
        "cascade": [np.stack([films.resized(each, settings_of("cascade", p).size) for each in enhanced])],
        "joint": [
            films.embed(settings_of("joint", p).backbone, each, settings_of("joint", p).size)
            for each in (enhanced, *views)
        ],
        "ensemble": [
            np.stack([films.descriptors(each, settings_of("ensemble", p).descriptor_size) for each in enhanced]),
            *(
                films.embed(name, equalised, settings_of("ensemble", p).size)
                for name in (settings_of("ensemble", p).resnet, settings_of("ensemble", p).densenet)
            ),
        ],
        "stack": [films.embed(name, stack, settings_of("stack", p).size, "zones") for name, stack in members],
    }


def run(p: Parameters) -> dict[str, float]:
    """It takes cxrfusion's folds, so that the two sides' scores are paired."""
    announce("ingest and images")
    target, folder = Cohort.named("rsna", HERE).description.targets["diagnosis"], HERE.raw / "rsna"
    rows, tree = pd.read_csv(folder / "class_info.csv").drop_duplicates(), target.tree
    labels = rows["class"].str.lower().map(target.leaf_of_spelling).map(tree.leaves.index).to_numpy()
    files = {path.stem: path for path in (folder / "dicom").rglob("*.dcm")}
    read = [films.read(files[name], p.images) for name in rows["patientId"]]
    enhanced, cropped = (np.stack([each[which] for each in read]) for which in (0, 1))
    people = [(float(each[2].PatientAge), each[2].PatientSex) for each in read]
    table, categories = tables.coded(pd.DataFrame(people, columns=["age", "sex"]))
    announce("features")
    features, works = _features(enhanced, cropped, p), []
    small = np.stack([films.resized(each, p.cgan.size) for each in enhanced])
    announce("impute and synthesis")
    for fold in load_folds(HERE.folds):
        train, filled = fold.train, tables.impute(table, categories, fold.train, p.impute)
        project, wanted = (
            tables.projection(filled.iloc[train], categories),
            labels_to_add(tree, labels[train], p.synthesis.max_ratio),
        )
        made = project.transform(tables.synthetic_rows(filled.iloc[train], categories, labels[train], wanted, p.ctgan))
        components, leaves = project.transform(filled), len(tree.leaves)
        draw = film_gan(small[train], conditions(components, labels, leaves)[train], labels[train], p.cgan)
        drawn = films.embed(
            p.model.backbone, draw(conditions(made, wanted, leaves)), settings_of("hierarchical", p).size
        )
        given = features, table.to_numpy(), project[0].transform(filled), components, (drawn, made, wanted)
        works.append(Work(p, tree, fold, labels, np.arange(len(labels)), *given))
    found = {}
    for approach in p.approaches:
        announce(f"train@{approach}")
        found[approach] = auroc(works, approach)
    return found
