"""The report's sections, in the order in which a reviewer would ask."""

from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.evaluation.metrics import HEADLINE
from cxrfusion.models.conformal import fewest_patients
from cxrfusion.models.losses import case_losses
from cxrfusion.prepare.films import Films
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Gallery, Picture, Table, Text
from cxrfusion.report.checklist import checklist
from cxrfusion.report.methods import methods
from cxrfusion.report.reliability import decision_figure, interval_figure, reliability_figure
from cxrfusion.report.run import Run
from cxrfusion.report.style import bars, film_sheet
from cxrfusion.report.verdict import cautions, findings, flags

_WORST = 8
_LONG = 20  # rows
_MOST_COLUMNS = 15


def _drawn(folder: Path, pattern: str, caption: str = "") -> list[Block]:
    """The figures of an earlier stage, if it had any to draw."""
    return [Picture(path.stem, path, caption) for path in sorted(folder.glob(f"{pattern}.svg"))]


def _verdict(run: Run) -> list[Block]:
    return [
        *(Text(each, "flag") for each in flags(run)),
        Text(" ".join(findings(run)), "lead"),
        *([Text(" ".join(cautions(run)), "caution")] if cautions(run) else []),
        Table(
            "audit",
            "Shortcut audit: how well the label is predicted by what should not predict it",
            tables.audit(run.audit),
        ),
    ]


def _comparison(run: Run) -> list[Block]:
    intervals, comparisons, details = run.evidence.intervals, run.evidence.comparisons, run.evidence.details
    by_finding = {
        finding: {name: each.classes[finding].auroc for name, each in details.items()} for finding in run.cases.findings
    }
    blocks: list[Block] = [
        Picture("intervals", interval_figure(intervals.out_of_fold, run.cases.title)),
        Table("scores", f"{run.scored} scores, with 95% intervals", tables.with_intervals(intervals.out_of_fold)),
        Table(
            "findings",
            "Each finding's AUROC. The scores above are means over these",
            tables.listing(by_finding, "finding", details),
        ),
        Text(
            "An interval is for the saved model's score on new patients of the same kind. Each approach is compared "
            "with the reference, which was fixed beforehand. A difference's interval is corrected like its p value.",
            "note",
        ),
        Table(
            "external",
            "External sites, predicted by the mean of the fold models",
            tables.with_intervals(intervals.external),
        ),
        Table(
            "tests_auroc",
            "Paired differences in AUROC, with Holm's correction",
            tables.tests(comparisons.auroc),
        ),
        Table("tests_log_loss", "Paired differences in log loss", tables.tests(comparisons.log_loss), True),
    ]
    for number, (reader, found) in enumerate(comparisons.readers.items(), 1):
        scores = tables.listing(found.scores, "caller", HEADLINE)
        blocks.append(Table(f"reader{number}", f"Beside {reader}, on the {found.cases} cases that were read", scores))
        blocks.append(
            Table(
                f"reader{number}_tests",
                f"Sensitivity for '{found.leaf}' at the specificity of {reader} "
                f"({tables.share(found.specificity)}), less that reader's ({tables.share(found.sensitivity)})",
                tables.tests(found.tests),
                True,
            )
        )
    variants = tables.nested(
        {name: each.variants or {} for name, each in details.items()}, "approach", "variant", HEADLINE
    )
    return [
        *blocks,
        Table("variants", "The papers' other configurations. None of these replaces a headline", variants, True),
    ]


def _cohort(run: Run) -> list[Block]:
    described = pd.read_csv(run.layout.metrics / "characteristics.csv", dtype=str, keep_default_na=False)
    return [
        Table("flow", "From the export to the cases", tables.flow(run.flow)),
        Table(
            "table1",
            "Table 1: the patients, one case each. The p values are not corrected",
            described,
            len(described) > _LONG,
        ),
        Table(
            "folds",
            "Cases in each fold",
            tables.listing(run.sizes.folds, "fold", ["train", "validation", "test"]),
            True,
        ),
    ]


def _looked(run: Run) -> list[Block]:
    looked = pd.read_parquet(run.layout.looked)
    if looked.empty:
        return [Text("No film was changed or left out for what its pixels show.")]
    note = (
        "The films below were changed or left out for what their pixels show, and appear as they were found. If one "
        "is misjudged, list it under 'trusted_films' in the description."
    )
    return [
        Text(note, "note"),
        *(
            Gallery(f"{finding} ({len(own)})", dict(zip(own["film"], own["picture"], strict=True)), len(own) > 60)
            for finding, own in looked.groupby("finding")
        ),
    ]


def _curves(run: Run) -> list[Block]:
    details = run.evidence.details
    decisions = {name: each.decisions | {"mean of decisions": each.mean_of_decisions} for name, each in details.items()}
    classes = {name: each.classes for name, each in details.items()}
    by_class = ["patients", "auroc", "accuracy", "sensitivity", "specificity", "precision", "f1", "mcc", "caution"]
    return [
        *(
            block
            for name in ("roc", "kaplan_meier", "confusion", "loss", "*_sweep")
            for block in _drawn(run.layout.plots / "evaluate", name)
        ),
        Table("classes", "Each class against the rest", tables.nested(classes, "approach", "class", by_class), True),
        Table(
            "decisions",
            "Each decision, on the cases that truly reach it",
            tables.nested(decisions, "approach", "decision", HEADLINE),
            True,
        ),
        Table(
            "pairwise",
            "Each two classes, on their own cases",
            tables.nested(run.evidence.pairwise, "approach", "classes", ["accuracy", "auroc"]),
            True,
        ),
    ]


def _synthesis(run: Run) -> list[Block]:
    copies = ["copies", "median_distance_synthetic", "median_distance_unseen_patients"]
    rows = {name: dict(each) | {"rows": sum(each.added.values())} for name, each in run.synthetic_rows.items()}
    films = {
        name: dict(each) | {"SSIM between real patients": each.between_real_patients.ssim}
        for name, each in run.synthetic_films.items()
    }
    if not rows and not films:
        return [Text("No GAN made cases in this run.")]
    return [
        Text(
            "Synthetic cases only train, and none is scored. One counts as a "
            "copy if it lies within half the "
            "distance to a training patient of the nearest 5% of unseen patients. The command cxrfusion "
            "ablate shows whether they help.",
            "note",
        ),
        Table(
            "ctgan",
            "CTGAN rows (SDMetrics; 1 is best)",
            tables.listing(rows, "fold", ["rows", "quality", "column_shapes", "column_pair_trends", *copies]),
            len(rows) > _LONG,
        ),
        Table(
            "cgan",
            "CGAN films, against the real film of the same unseen patient",
            tables.listing(films, "fold", ["films", "ssim", "SSIM between real patients", "psnr", *copies]),
            len(films) > _LONG,
        ),
        *_drawn(run.layout.report / "samples", "synthetic_*"),
    ]


def _calibration(run: Run) -> list[Block]:
    found, cases = run.evidence.calibration, run.cases
    approaches, coverage = found.approaches, found.coverage_aimed_at
    keys = ["brier", "mean_predicted", "observed", "slope", "intercept", "sensitivity", "specificity"]
    by_class = tables.nested({name: each.classes for name, each in approaches.items()}, "approach", "class", keys)
    overall = {
        name: dict(each.classes.get(cases.focus, ())) | {"Brier, all classes": each.brier}
        for name, each in approaches.items()
    }
    sets = {
        name: dict(each.conformal) | {f"covers {leaf}": one.coverage for leaf, one in each.conformal.classes.items()}
        for name, each in approaches.items()
    }
    always = [
        leaf for leaf, one in next(iter(approaches.values())).conformal.classes.items() if one.folds_always_in_set
    ]
    rare = (
        f"Always in the set in some or all folds, having fewer than {fewest_patients(coverage)} "
        f"calibration patients there: {', '.join(always)}."
    )
    return [
        Picture("reliability", reliability_figure(run.pooled, run.cases)),
        Table(
            "calibration",
            f"{'Each finding' if cases.findings else repr(cases.focus)} against the rest. The ideal slope is 1 and "
            "intercept 0. The threshold was fixed on validation "
            f"patients for a specificity of {found.specificity_aimed_at:.0%}, or as near as their number allows",
            by_class if cases.findings else tables.listing(overall, "approach", [*keys, "Brier, all classes"]),
            bool(cases.findings) and len(by_class) > _LONG,
        ),
        Table(
            "calibration_by_class",
            "The same for every class",
            by_class[:0] if cases.findings else by_class,
            True,
        ),
        *(
            [Picture("decision_curve", decision_figure(run.pooled, run.cases))]
            if len(run.cases.tree.leaves) == 2
            else []
        ),
        Table(
            "conformal",
            f"Conformal sets that aim to hold the true class {coverage:.0%} of the time, for each class",
            tables.listing(
                sets, "approach", ["coverage", "mean_set_size", *(f"covers {leaf}" for leaf in cases.classes)]
            ),
        ),
        *([Text(rare, "note")] if always else []),
    ]


def _subgroups(run: Run) -> list[Block]:
    inside, outside = map(tables.subgroups, (run.evidence.subgroups.out_of_fold, run.evidence.subgroups.external))
    if inside.empty and outside.empty:
        return [Text("The cohort records no site, sex or age that varies.")]
    return [
        Table("subgroups", "AUROC with its 95% interval, over the classes that the group has", inside),
        Table("subgroups_external", "The same on the external sites", outside),
    ]


def _explanations(run: Run) -> list[Block]:
    found = run.reliance.items()
    modalities = {name: each.auroc_drop_by_modality for name, each in found if each.auroc_drop_by_modality}
    columns = pd.DataFrame({name: each.log_loss_rise_by_column for name, each in found if each.log_loss_rise_by_column})
    columns = columns.loc[columns.mean(axis=1).sort_values(ascending=False).index]
    attention = {name: each.grad_cam for name, each in found if each.grad_cam}
    blocks: list[Block] = [
        *(
            Table(
                f"contributions_{name}",
                f"What each part of {name} contributes, on the test cases. Members overlap, so little is lost without "
                "any one",
                tables.contributions(each.contributions),
            )
            for name, each in run.evidence.details.items()
            if each.contributions
        ),
        Table(
            "modalities",
            "AUROC lost when a modality is swapped for another patient's",
            tables.listing(modalities, "approach", ["image", "table"]),
        ),
    ]
    if not columns.empty:
        top = columns.mean(axis=1).head(_MOST_COLUMNS).to_dict()
        blocks.append(
            Picture(
                "importance",
                bars(
                    f"Permutation importance, mean over the approaches: {run.cases.title}",
                    top,
                    "rise in log loss when the column is shuffled",
                ),
            )
        )
    shares = ["cases", "share_in_lungs_when_right", "share_in_lungs_when_wrong", "share_of_film_that_is_lung"]
    return [
        *blocks,
        Table(
            "importance", "Permutation importance for each approach", columns.rename_axis("column").reset_index(), True
        ),
        *_drawn(run.layout.plots / "evaluate", "*_ranking"),
        Table(
            "attention",
            "Share of Grad-CAM attention inside the lungs. Attention spread evenly would equal the last column",
            tables.listing(attention, "approach", shares),
        ),
        *_drawn(run.layout.report / "explanations", "*"),
    ]


def _worst_errors(run: Run) -> list[Block]:
    best, cases = str(run.evidence.verdict.recommended), run.cases
    wrong = run.pooled[best].where(
        (run.pooled[best].repeat == 0) & (run.pooled[best].called != run.pooled[best].labels)
    )
    losses = case_losses(wrong.labels, wrong.probabilities)
    worst, names = np.argsort(-losses, kind="stable")[:_WORST], np.array([each.leaf_names for each in cases.questions])
    if not len(worst):
        return [Text(f"{best} made no wrong call.")]
    rows = cases.frame.iloc[wrong.cases[worst]][["patient", "film"]].assign(
        true=names[wrong.question, wrong.labels][worst],
        called=names[wrong.question, wrong.called][worst],
        **{"probability of the true class": [f"{each:.2g}" for each in np.exp(-losses[worst])]},
    )
    blocks: list[Block] = [
        Table(
            "worst_errors", f"The wrong calls in which {best} gave the true class least. Check their labels first", rows
        )
    ]
    if len(films := Films.load(run.layout.images)):
        blocks.append(
            Picture(
                "worst_errors",
                film_sheet(
                    f"Their films, in the same order: {cases.title}", {"": [films[row] for row in wrong.cases[worst]]}
                ),
            )
        )
    return blocks


def sections(run: Run) -> dict[str, list[Block]]:
    if not run.pooled:
        return {"Verdict": _verdict(run), "Cohort": _cohort(run)}
    films = _drawn(
        run.layout.report / "samples", "films", "Look for letters, frames or crops that differ between the rows."
    )
    return {
        "Verdict": _verdict(run),
        "Comparison": _comparison(run),
        "Cohort": _cohort(run),
        "Processed films": [*films, *_looked(run)] if films else [Text("The cohort has no films.")],
        "Curves": _curves(run),
        "Synthesis": _synthesis(run),
        "Calibration": _calibration(run),
        "Subgroups": _subgroups(run),
        "Explanations": _explanations(run),
        "Worst errors": _worst_errors(run),
        "Methods": [Text(each) for each in methods(run)],
        "Reporting checklists": [
            Table(
                "checklists",
                "Topics of CLAIM and TRIPOD+AI, grouped; the guidelines have the items' own wording",
                checklist(),
            )
        ],
    }
