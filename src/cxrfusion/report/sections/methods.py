"""A methods section, written from what ran. No sentence describes a step that did not."""

import platform
from collections.abc import Iterable
from importlib.metadata import version

import pandas as pd

from cxrfusion.cohort.films.faults import SEEN_LATERAL, SEEN_OTHER
from cxrfusion.features.extractor import UNTRAINED, Trunk
from cxrfusion.features.names import network_words
from cxrfusion.models.fit_record import FIRST_FIT_KEPT
from cxrfusion.models.results import Results
from cxrfusion.models.thresholds import percent_for
from cxrfusion.report.blocks import Block, Table, Text
from cxrfusion.report.numbers import counted
from cxrfusion.report.run import Run
from cxrfusion.report.tables import stacked
from cxrfusion.report.wording import MEASURES, WILSON, call_rule, reasons_words, said


def _names(results: Iterable[Results]) -> str:
    return " and ".join(", ".join(each.approach for each in results).rsplit(", ", 1))


def _gans(run: Run) -> list[str]:
    ctgan, cgan = run.parameters.ctgan, run.parameters.cgan
    rows = " that retouched rows from a Gaussian copula" * (ctgan.generator == "sketch")
    films = f" that retouched blends of like patients' films, judged by a frozen {network_words(cgan.judge)}"
    made = {
        f"a CTGAN{rows}": run.synthetic_rows,
        f"a conditional GAN{films * (cgan.generator == 'sketch')}": run.synthetic_films,
    }
    return [name for name, ran in made.items() if ran]


def _target(run: Run) -> str:
    cases, unknown = run.cases, sum(run.flow.unknown.values())
    target = cases.description.targets[cases.target]
    if cases.findings:
        kind = (
            f"had the findings {', '.join(cases.findings)}. Each got its own models on the same folds, and scores are "
            "means over the findings."
        ) + f" {unknown:,} uncertain labels were left out, each for its finding alone." * bool(unknown)
    elif cases.horizon:
        kind = f"was '{cases.focus}' by a follow-up time ('{target.duration}') of {cases.horizon:g}." + (
            f" {unknown:,} cases were censored earlier. The others were weighted by the inverse of the Kaplan-Meier "
            "probability of remaining uncensored, which assumes that censoring is unrelated to risk. For training and "
            "calibration it was estimated within the training set."
        ) * bool(unknown)
    else:
        kind = f"had the classes {', '.join(map(repr, cases.tree.leaves))}, of which '{cases.focus}' was the focus."
    return f"The target, {cases.target.replace('_', ' ')}, {kind}"


def _eligibility(run: Run) -> str:
    cases, flow = run.cases, run.flow
    description = cases.description
    target, (earliest, latest) = description.targets[cases.target], description.window(cases.target)
    criteria = "; ".join(
        f"'{name}' {', '.join(each or 'blank' for each in entries)}" for name, entries in target.where.items()
    )
    reasons = reasons_words(flow.excluded)
    dates = f", dated from {run.period}" if run.period else ""
    return said(
        {
            f"The {'simulated ' * cases.simulated}export had {flow.rows:,} rows, of which {flow.cases:,} became cases, "
            f"from {flow.groups:,} patients{dates}.": True,
            (
                f"Those had {flow.patients:,} ids; ids that shared a film or a DICOM patient id were counted as one "
                "patient."
            ): flow.patients > flow.groups,
            (
                "A row was eligible if it had a patient id and a listed "
                f"label{', and a usable frontal film' * bool(flow.files)}."
            ): True,
            f"It also had to meet these criteria: {criteria}.": criteria,
            f"Each row took the patient's nearest film from {earliest:g} to {latest:g} hours after its own "
            "time.": flow.files and description.time and not description.film,
            "Nothing that was recorded at or after the event was used.": target.event_time,
            "Only each patient's first case was kept.": target.first_case_only,
            f"Rows were left out for these reasons: {reasons}.": reasons,
            _target(run): True,
        }
    )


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
    return said(
        {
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
        sentences += [
            *_measurements(run),
            f"The table offered {counted(pd.read_parquet(run.layout.table).shape[1], 'candidate predictor')}, "
            "as in Table 1.",
        ]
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
                f"{f'it put right {right}' if right else 'it changed none'}, and left out {refused:,} as no "
                "frontal chest film."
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
    return said(
        {
            f"The approach '{results.approach}' was {results.sentence}.": True,
            f"It also trained on synthetic cases from {' and '.join(_gans(run))}.": results.synthetic and _gans(run),
            f"It also learnt from {results.filmless:,} rows of patients without a film.": results.filmless,
        }
    )


def _origin(trunk: Trunk) -> str:
    words, source = network_words(trunk.name), trunk.name.partition("@")[2]
    if trunk.sha256 == UNTRAINED:
        return f"{words} from random weights"
    data = "LVD-142M, without labels" if "facebook/dinov2" in source else "ImageNet"
    is_known = "facebook/dinov2" in source or (not source and (words != trunk.name or "in1k" in trunk.name))
    revision = f", revision {trunk.revision[:7]}" if trunk.revision else ""
    return (
        f"{words} from weights {f'pretrained on {data}' if is_known else 'that had been pretrained'} "
        f"({source or f'timm: {trunk.name}'}{revision})"
    )


def _pretraining(ran: list[Results]) -> str:
    origins = dict.fromkeys(_origin(Trunk(**trunk)) for each in ran for trunk in each.trunks)
    return f"The networks started as follows: {'; '.join(origins)}." * bool(origins)


def _calibration(run: Run, ran: list[Results]) -> str:
    scaled, settings = [each for each in ran if not each.calibrated], run.parameters.evaluation
    stopped, share = [each for each in scaled if each.folds[0].record.loss], run.parameters.split.validation
    unlike = [each for each in scaled if any(FIRST_FIT_KEPT in fold.record.chosen for fold in each.folds)]
    focus = run.evidence.classes[run.best].get(run.cases.focus)
    points = [f"{point.threshold:g} ({point.rule})" for point in focus.operating_points] if focus else []
    return said(
        {
            f"For {_names(scaled)}, {share:.0%} of each training set's patients were set aside, and on them the "
            "probabilities were calibrated to the real class mix by temperature scaling with an offset for each "
            "class.": scaled,
            f"The same patients served the early stopping of {_names(stopped)}.": stopped,
            f"The model of {_names(scaled)} was then fitted again on the whole training set, with the settings that "
            "those patients had chosen, and scaled to agree with the first fit on training cases.": scaled,
            f"For {_names(unlike)}, the two were too unlike for that in some folds, which kept the first fit.": unlike,
            call_rule(run.parameters.decision): True,
            f"Thresholds for a sensitivity of {percent_for(settings.sensitivity)}% and a specificity of "
            f"{percent_for(settings.specificity)}% were fixed on {share:.0%} of each training set's patients, from "
            "predictions by fits that had not learnt from them, pooled over the training sets.": True,
            f"For {run.best} and '{run.cases.focus}', the thresholds were {', '.join(points)}.": points,
            (
                f"The saved model of {_names(each for each in ran if not each.equations)} was the mean of the folds' "
                "models."
            ): len(run.sizes.folds) > 1 and not all(each.equations for each in ran),
        }
    )


def _statistics(run: Run) -> str:
    comparisons, crossed = run.evidence.comparisons, run.pooled[run.best].crossed
    scored = "pooled out-of-fold" if run.crossed else "test"
    folds = (
        " or, if larger, the variance of its mean over the folds (between approaches, at least the comparisons' "
        "median), with Satterthwaite's degrees of freedom"
    )
    return said(
        {
            f"Scores were computed on the {scored} predictions of real cases.": True,
            "AUROC is the mean over the classes of each against the rest.": len(run.cases.tree.leaves) > 2,
            f"95% intervals come from {run.parameters.evaluation.resamples:,} bootstrap resamples of patients"
            f"{', widened by the square root of two because the folds share training patients' * crossed}.": True,
            WILSON: not crossed,
            "An AUROC's interval reaches at least as low as Wilson's with the bootstrap's variance, and its upper end "
            "allows for the gain from averaging the folds' models.": crossed,
            MEASURES: True,
            f"Each approach was compared with {run.evidence.verdict.reference}, which was fixed beforehand as the "
            "reference, and was recommended unless another clearly beat it.": comparisons.auroc,
            f"Readers were compared with the models by sensitivity for '{run.cases.focus}', at the reader's own "
            "specificity.": comparisons.readers,
            "A paired difference was tested against its bootstrap variance plus, to allow for training, the same again"
            f"{folds * (len(run.sizes.folds) > 1)}.": comparisons.auroc or comparisons.readers or run.gains,
            "Holm's correction was applied within each family of such tests, and to their intervals.": max(
                len(comparisons.auroc), len(run.gains)
            )
            > 1
            or (comparisons.readers and len(run.pooled) > 1),
        }
    )


def _further(run: Run) -> str:
    scores = [name for name in run.gains if name in run.cases.description.scores]
    refitted = "; ".join(str(each.about) for name, each in run.gains.items() if name not in scores)
    found = run.reliance.values()
    return said(
        {
            f"The added value of {run.best} was measured in AUROC, log loss and net benefit.": run.gains,
            f"These rivals were fitted on the same folds: {refitted}.": refitted,
            f"Existing scores ({', '.join(scores)}) were judged on the cases that had them: as they were for the "
            "AUROC, and otherwise as risks from a logistic regression within each training set.": scores,
            f"For {counted(len(run.sites.sites), 'site')}, {run.best} was fitted again without the site's patients "
            "and scored on them.": run.sites.sites,
            "The sites were pooled by DerSimonian and Laird's random effects, with Hartung and Knapp's "
            "interval.": run.sites.summary,
            run.sample_size.in_words("The models could learn from"): True,
            "For a learning curve, the recommended model was refitted on random shares of each training set.": len(
                run.sample_size.learning_curve
            )
            > 1,
            "A column's importance was the rise in test log loss when it was shuffled between patients.": any(
                each.log_loss_rise_by_column for each in found
            ),
            (
                "Maps on the film were by Grad-CAM or, for a model that is linear in the film's zones, by each zone's "
                "evidence."
            ): any(each.grad_cam for each in found),
            "A shortcut audit tried to predict the label from what should not predict it.": True,
        }
    )


def _software(run: Run, ran: list[Results]) -> str:
    names = ["cxrfusion", "numpy", "scipy", "scikit-learn", "xgboost", "torch"]
    names += ["timm", "transformers", "scikit-image", "pydicom"] * any("image" in each.modalities for each in ran)
    names += ["ctgan"] * (bool(run.synthetic_rows))
    packages = ", ".join(f"{name} {version(name)}" for name in names)
    simulator = f", and the simulator's {run.parameters.simulate.seed}" * run.cases.simulated
    python = platform.python_version()
    return f"The seed was {run.parameters.seed}{simulator}. The environment had Python {python}, {packages}."


def _settings(results: Results) -> pd.DataFrame:
    flat = pd.json_normalize(results.settings, sep=": ").iloc[0].dropna() if results.settings else {}
    texts = {
        key.replace("_", " "): ", ".join(map(str, each)) if isinstance(each, list) else str(each)
        for key, each in flat.items()
    }
    return pd.DataFrame({"settings": ["; ".join(f"{key} {text}" for key, text in texts.items())]})


def methods(run: Run) -> list[Block]:
    ran = run.ran
    paragraphs = [
        _eligibility(run),
        _design(run),
        _preparation(run),
        *(_approach(run, each) for each in ran),
        _pretraining(ran),
        _calibration(run, ran),
        _statistics(run),
        _further(run),
        _software(run, ran),
    ]
    settings = stacked({each.approach: _settings(each) for each in ran}, "approach")
    return [*map(Text, filter(None, paragraphs)), Table("settings", "Each approach's settings.", settings, folded=True)]
