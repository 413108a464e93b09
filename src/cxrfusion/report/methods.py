"""A methods section, written from what ran. No sentence describes a step that did not."""

import platform
from collections.abc import Iterable
from importlib.metadata import version

from cxrfusion.cohort.films.faults import SEEN_LATERAL, SEEN_OTHER
from cxrfusion.models.results import Results
from cxrfusion.report.run import Run


def _said(sentences: dict[str, object]) -> str:
    """Those of the sentences whose condition holds."""
    return " ".join(text for text, holds in sentences.items() if holds)


def _names(results: Iterable[Results]) -> str:
    return ", ".join(each.approach for each in results)


def _gans(run: Run) -> list[str]:
    made = {
        "a CTGAN": run.synthetic_rows,
        "a conditional GAN": run.synthetic_films,
    }
    return [name for name, ran in made.items() if ran]


def _target(run: Run) -> str:
    cases, unknown = run.cases, sum(run.flow.unknown.values())
    target = cases.description.targets[cases.target]
    criteria = "; ".join(f"{name} {', '.join(entries)}" for name, entries in target.where.items())
    if cases.findings:
        kind = (
            f"had the findings {', '.join(cases.findings)}. Each got its own models on the same folds, and scores are "
            "means over the findings."
        ) + f" {unknown:,} uncertain labels were left out, each for its finding alone." * bool(unknown)
    elif cases.horizon:
        kind = f"was '{cases.focus}' within {cases.horizon:g} of {target.duration}." + (
            f" {unknown:,} cases were censored earlier. The others were weighted by the inverse of the Kaplan-Meier "
            "probability of remaining uncensored, which assumes that censoring is unrelated to risk. For training and "
            "calibration it was estimated within the training set."
        ) * bool(unknown)
    else:
        kind = f"had the classes {', '.join(cases.tree.leaves)}."
    return f"The criteria for eligibility were: {criteria}. " * bool(criteria) + f"The target, {cases.target}, {kind}"


def _measurements(run: Run) -> list[str]:
    entries = run.cases.description.measurements
    spans = [(each.window_hours, ", ".join(each.summaries)) for each in entries]
    return [
        *(
            (
                f"Measurements from {window[0]:g} to {window[1]:g} hours after a case's start"
                if window
                else "Untimed measurements"
            )
            + f" were summarised for each test ({summaries})."
            for window, summaries in dict.fromkeys(spans)
        ),
        *[f"That gave summaries of {len(run.cases.tests)} tests."] * bool(entries),
    ]


def _design(run: Run) -> str:
    split, counts = run.parameters.split, run.flow
    design = f"{split.folds}-fold stratified cross-validation"
    if split.test_from:
        design = f"a split by time, testing on patients first seen from {split.test_from} on"
    elif split.holdout:
        design = f"a stratified holdout of {split.holdout:.0%} of the patients"
    sharing = ", and patients who shared a film," * bool(counts.files)
    return _said(
        {
            f"The {'simulated ' * run.cases.simulated}cohort had {counts.cases:,} cases from {counts.patients:,} "
            f"patients, out of {counts.rows:,} rows.": True,
            _target(run): True,
            f"Models were evaluated by {design}{f', repeated {split.repeats} times' * (split.repeats > 1)}.": True,
            f"A patient's cases{sharing} were kept together.": not counts.films_without_patient,
            f"The patient was not known for {counts.films_without_patient:,} films, so the folds may have shared "
            "patients.": counts.films_without_patient,
            "Everything that learns from data was fitted within the training set.": True,
            f"These sites were kept out of all fitting and scored apart: {', '.join(split.external)}.": split.external,
            f"Only these sites were trained on: {', '.join(split.train_sites)}.": split.train_sites,
        }
    )


def _preparation(run: Run) -> str:
    images, impute, sentences = run.parameters.images, run.parameters.impute, []
    seen = {modality for each in run.results for modality in each.modalities}
    if "table" in seen:
        sentences += _measurements(run)
    if "image" in seen:
        steps = {
            "cropped to the chest": images.crop,
            f"resized to {images.size} px": True,
            "rib-suppressed": images.suppress_ribs,
            f"gamma-corrected ({images.gamma:g})": images.gamma != 1,
            f"contrast-stretched ({images.contrast:g})": images.contrast != 1,
            f"denoised by total variation (weight {images.denoise:g})": bool(images.denoise),
        }
        if "*" not in run.cases.description.trusted_films:
            right = " and ".join(f"{count:,} {change}" for change, count in run.flow.put_right.items())
            refused = sum(count for why, count in run.flow.excluded.items() if why.endswith((SEEN_LATERAL, SEEN_OTHER)))
            sentences.append(
                "A small network, trained on drawn pictures alone, screened each film without its label: "
                f"{right or 'no'} film(s) were put right, and {refused:,} left out as no frontal chest film."
            )
        sentences.append(f"Frontal films were {', '.join(step for step, done in steps.items() if done)}.")
    if imputing := _names(each for each in run.results if each.imputed):
        folds = run.imputation.folds.values()
        holes = {
            "missing values": "training_cells_missing",
            f"values over {impute.outlier_iqr:g} interquartile ranges beyond a quartile": "training_outliers_replaced",
        }
        filled = " and ".join(text for text, key in holes.items() if any(getattr(each, key) for each in folds))
        model = "XGBoost" if impute.method == "xgboost" else "random forests"
        sentences.append(
            f"For {imputing}, {f'{filled} were imputed by {model} without the label, and ' * bool(filled)}"
            f"numbers were {'log-transformed and ' * impute.log}standardised."
        )
    return " ".join(sentences)


def _approach(run: Run, results: Results) -> str:
    return _said(
        {
            f"{results.approach[0].upper()}{results.approach[1:]}: {results.sentence}.": True,
            f"It also trained on synthetic cases from {' and '.join(_gans(run))}.": results.synthetic and _gans(run),
            f"It also learnt from {results.filmless:,} rows of patients without a film.": results.filmless,
        }
    )


def _calibration(run: Run, ran: list[Results]) -> str:
    scaled = [each for each in ran if not each.calibrated]
    stopped = [each for each in scaled if each.folds[0].record.loss]
    rule = "divided by the class shares" if run.parameters.decision == "balanced" else "as they are"
    return _said(
        {
            f"For {_names(scaled)}, {run.parameters.split.validation:.0%} of each training set's patients were set "
            "aside, and on them the probabilities were calibrated to the real class mix by temperature scaling with an "
            "offset for each class.": scaled,
            f"The same patients served the early stopping of {_names(stopped)}.": stopped,
            f"Calls were made from the probabilities {rule}.": True,
        }
    )


def _statistics(run: Run) -> str:
    comparisons, crossed = run.evidence.comparisons, next(iter(run.pooled.values())).crossed
    scored = "pooled out-of-fold" if run.crossed else "test"
    folds = (
        " or, if larger, the variance of its mean over the folds (at least the median of the comparisons'), with "
        "Satterthwaite's degrees of freedom"
    )
    return _said(
        {
            f"Scores were computed on the {scored} predictions of real cases.": True,
            "AUROC is the mean over the classes of each against the rest.": len(run.cases.tree.leaves) > 2,
            f"95% intervals come from {run.parameters.evaluation.resamples:,} bootstrap resamples of patient groups"
            f"{', widened by the square root of two because the folds share training patients' * crossed}.": True,
            "An AUROC's interval is Wilson's, with the bootstrap's variance.": not crossed,
            "An AUROC's interval reaches at least as low as Wilson's with the bootstrap's variance, and its upper end "
            "allows for the gain from averaging the folds' models.": crossed,
            f"Each approach was compared with {run.evidence.verdict.reference}, which was fixed beforehand as the "
            "reference.": comparisons.auroc,
            f"Readers were compared with the models by sensitivity for {run.cases.focus}, at the reader's own "
            "specificity.": comparisons.readers,
            "A paired difference was tested against its bootstrap variance plus, to allow for training, the same again"
            f"{folds * (len(run.sizes.folds) > 1)}.": comparisons.auroc or comparisons.readers,
            "Holm's correction was applied to these tests and their intervals.": len(comparisons.auroc) > 1
            or (comparisons.readers and len(run.pooled) > 1),
        }
    )


def _software(run: Run, ran: list[Results]) -> str:
    names = ["cxrfusion", "numpy", "scipy", "scikit-learn", "xgboost", "torch"]
    names += ["timm", "transformers", "scikit-image", "pydicom"] * any("image" in each.modalities for each in ran)
    names += ["ctgan"] * ("a CTGAN" in _gans(run))
    packages = ", ".join(f"{name} {version(name)}" for name in names)
    simulator = f", and the simulator's {run.parameters.simulate.seed}" * run.cases.simulated
    python = platform.python_version()
    return f"The seed was {run.parameters.seed}{simulator}. The environment had Python {python}, {packages}."


def methods(run: Run) -> list[str]:
    ran = run.ran
    start = " Trunks started from random weights." * any(each.untrained for each in ran)
    paragraphs = [
        _design(run),
        _preparation(run),
        " ".join(_approach(run, each) for each in ran) + start,
        _calibration(run, ran),
        _statistics(run),
        _software(run, ran),
    ]
    return [each for each in paragraphs if each]
