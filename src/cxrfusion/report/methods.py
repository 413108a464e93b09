"""A methods section, written from the parameters that the run used."""

import platform
from importlib.metadata import version

from cxrfusion.report.run import Run

_PACKAGES = (
    "cxrfusion",
    "dvc",
    "torch",
    "timm",
    "xgboost",
    "scikit-learn",
    "scikit-image",
    "ctgan",
    "pydicom",
    "numpy",
)
_BALANCING = {
    "gan": "synthetic cases from a CTGAN and a conditional GAN, and loss weights",
    "smote": "SMOTE and loss weights",
    "oversample": "random oversampling and loss weights",
    "weights": "loss weights",
    "none": "nothing",
}


def _design(run: Run) -> str:
    split, counts = run.parameters.split, run.metrics["cohort"]
    design = f"{split.folds}-fold stratified cross-validation"
    if split.test_from:
        design = f"a split by time, testing on patients first seen from {split.test_from} on"
    elif split.holdout:
        design = f"a stratified holdout of {split.holdout:.0%} of the patients"
    return (
        f"The {'simulated ' if run.cases.simulated else ''}cohort had {counts['cases']:,} "
        f"cases from {counts['patients']:,} "
        f"patients, out of {counts['rows']:,} rows. The target, {run.cases.target}, had the classes "
        f"{', '.join(run.cases.tree.leaves)}. Models were evaluated by {design}"
        f"{f', repeated {split.repeats} times' if split.repeats > 1 else ''}. A patient's "
        "cases, and patients who shared a "
        f"film, were kept together. Within each training set, {split.validation:.0%} of "
        "the patients were set aside for "
        "early stopping and calibration. Everything that learns from data was fitted within the training set."
        + (
            f" These sites were kept out of all fitting and scored apart: {', '.join(split.external)}."
            if split.external
            else ""
        )
        + (f" Only these sites were trained on: {', '.join(split.train_sites)}." if split.train_sites else "")
    )


def _preparation(run: Run) -> str:
    images, impute, sentences = run.parameters.images, run.parameters.impute, []
    seen = {modality for each in run.results for modality in each.modalities}
    if "image" in seen:
        steps = {
            "cropped to the chest": images.crop,
            f"resized to {images.size} px": True,
            "rib-suppressed": images.suppress_ribs,
            f"gamma-corrected ({images.gamma:g})": images.gamma != 1,
            f"contrast-stretched ({images.contrast:g})": images.contrast != 1,
            f"denoised by total variation (weight {images.denoise:g})": bool(images.denoise),
        }
        sentences.append(f"Frontal films were {', '.join(step for step, done in steps.items() if done)}.")
    if any("table" in each.modalities and each.approach not in ("risk", "stack") for each in run.results):
        outliers = (
            f", and values over {impute.outlier_iqr:g} interquartile ranges beyond a quartile,"
            * impute.replace_outliers
        )
        model = "XGBoost" if impute.method == "xgboost" else "random forests"
        sentences.append(
            f"Missing values{outliers} were imputed by {model} without the label; numbers were then "
            f"{'log-transformed and ' * impute.log}standardised."
        )
    return " ".join(sentences)


def _approach(run: Run, name: str, modalities: list[str]) -> str:
    p = run.parameters
    films, table = "image" in modalities, "table" in modalities

    def sees(film: str, columns: str = "the table") -> str:
        return " and ".join([film] * films + [columns] * table)

    def network(backbone: str, size: int, tuned: bool = False) -> str:
        return f"a {'fine-tuned' if tuned else 'frozen'} {backbone} at {size} px"

    small = p.model.backbone.endswith("_like")
    trunk = (
        f"a {p.model.backbone} network at {p.hierarchical.small_size} px"
        if small
        else network(p.model.backbone, p.hierarchical.size, p.model.fine_tune)
    )
    components = "the table's principal components" if p.impute.pca else "the table"
    layer = f"layer {p.risk.layer} of {network(p.risk.backbone, p.risk.size)}"
    described = {
        "hierarchical": f"one head for each decision of the tree, on {sees(trunk, components)}, with classes balanced "
        f"by {_BALANCING[p.synthesis.method]}",
        "risk": f"XGBoost ({p.risk.trees} trees of depth {p.risk.depth}) with random oversampling, on the columns of "
        f"{sees(layer, 'the table, with missing values coded,')} "
        f"that ranked highest by mutual information, their number chosen on {p.risk.inner_folds} inner folds",
        "cascade": f"a small CNN for each decision, on augmented {p.cascade.size} px films "
        f"(balancing: {p.cascade.balance})",
        "joint": f"a dense network on {sees(network(p.joint.backbone, p.joint.size, p.joint.fine_tune))}",
        "ensemble": f"the classifier '{p.ensemble.classifier}' on these features of the equalised film: "
        f"{', '.join(getattr(p.ensemble, each, each) for each in p.ensemble.features)}",
        "logistic": f"L2-penalised logistic regression on {sees(network(p.logistic.backbone, p.logistic.size))}",
    }
    if p.stack:
        trunks = ", ".join([*p.stack.members, *(f"{each} without enhancement" for each in p.stack.plain_members)])
        filmless = run.metrics["split"]["filmless_rows_for_training"] * (films and table)
        described["stack"] = (
            "a blend, with weights not below zero, of "
            + sees(
                "ridge regressions on multi-depth, zone-pooled features of frozen trunks at "
                f"{p.stack.size} px ({trunks})",
                "ridge regression and XGBoost on the table without imputation",
            )
            + ". It trained on the whole training set, and its blend and calibration were fitted on predictions for "
            "patients left out of each member in turn"
            + f". Its models of the table also trained on {filmless:,} rows of patients without a film"
            * bool(filmless)
        )
    tuned = p.tuning.trials and p.tuning.space.get(name)
    search = (
        f"; from these settings and up to {p.tuning.trials} random others, each fold's validation patients chose one"
    )
    return f"{name.capitalize()}: {described[name]}{search if tuned else ''}."


def methods(run: Run) -> list[str]:
    p, ran = run.parameters, [each for each in run.results if not each.skipped]
    start = " Trunks started from random weights." if any(each.untrained for each in ran) else ""
    rule = "divided by the class shares" if p.decision == "balanced" else "as they are"
    readers = ", and with readers by the exact McNemar test" if run.metrics["comparisons"]["readers"] else ""
    statistics = (
        "Probabilities were calibrated to the real class mix by temperature scaling with an offset for each class, and "
        f"calls were made from them {rule}. Scores were computed on the pooled out-of-fold predictions of real cases. "
        "AUROC is the mean over the classes of each against the rest. 95% intervals come "
        f"from {p.evaluation.resamples:,} "
        "bootstrap resamples of patient groups. Approaches were compared by the corrected resampled t-test"
        f"{readers}, with Holm's correction."
    )
    software = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    seeds = f"The seed was {p.seed}" + (f", and the simulator's {p.simulate.seed}" if run.cases.simulated else "")
    paragraphs = [
        _design(run),
        _preparation(run),
        " ".join(_approach(run, each.approach, list(each.modalities)) for each in ran) + start,
        statistics,
        f"{seeds}. Software: Python {platform.python_version()}, {software}.",
    ]
    return [each for each in paragraphs if each]
