"""The items of TRIPOD+AI (Collins et al., BMJ 2024) and CLAIM (Tejani et al., Radiology: AI 2024)."""

import pandas as pd

from cxrfusion.report.blocks import Block, Table
from cxrfusion.report.run import Run

# An item's number, its topic, where the report has it, and what the author must add.
Item = tuple[str, str, str, str]
_ALL = "all of it"


def _tripod(has: dict[str, bool]) -> list[Item]:
    external, sites = "External sites" * has["external"], "Each site left out" * has["sites"]
    none = "say that there was none, or add the report of cxrfusion validate"
    return [
        ("1", "Title", "", _ALL),
        ("2", "Abstract", "Verdict", "the abstract itself"),
        ("3a", "Clinical context, and existing models", "", _ALL),
        ("3b", "Who the model is for, and who would use it", "", _ALL),
        ("3c", "Known inequalities in health", "", _ALL),
        ("4", "Aims", "", _ALL),
        ("5a", "Where the data came from", "", _ALL),
        ("5b", "Dates", "Methods" * has["dates"], "the end of follow-up" if has["dates"] else _ALL),
        ("6a", "Setting and centres", "", _ALL),
        ("6b", "Eligibility", "Methods; Cohort", "how patients came to be in the export"),
        ("6c", "Treatments", "", _ALL),
        ("7", "Preparation and checks of the data", "Methods", "whatever was done before the export"),
        ("8a", "The outcome and its horizon", "Methods", "how and when it was assessed, and why it was chosen"),
        ("8b", "Who assessed the outcome", "", _ALL),
        ("8c", "Blinding of the outcome's assessment", "", _ALL),
        ("9a", "Choice of candidate predictors", "Methods", "why these"),
        ("9b", "Definition of the predictors", "Methods; Table 1", "how they were measured"),
        ("9c", "Who assessed the predictors", "", _ALL),
        ("10", "Sample size", "Sample size", "how the study came to have this size"),
        ("11", "Missing data", "Methods; Table 1", ""),
        ("12a", "How the data were split", "Methods; Cohort", ""),
        ("12b", "Handling of the predictors", "Methods", ""),
        ("12c", "Model building, tuning and internal validation", "Methods", "why these models"),
        (
            "12d",
            "Methods for differences between sites",
            "Methods" * has["sites"],
            "" if sites else "say that none were studied",
        ),
        ("12e", "Measures of performance", "Methods", ""),
        ("12f", "Methods for updating the model", "", none),
        ("12g", "How predictions were computed for evaluation", "Methods", ""),
        ("13", "Class imbalance", "Methods", ""),
        ("14", "Fairness", "Subgroups" * has["subgroups"], "anything that was done about it"),
        ("15", "The model's output and thresholds", "Methods; Thresholds", "why these thresholds suit its use"),
        ("16", "How the evaluation data differ", "Table 1" * has["external"], "differences in setting and definitions"),
        ("17", "Ethical approval and consent", "", _ALL),
        ("18a", "Funding", "", _ALL),
        ("18b", "Conflicts of interest", "", _ALL),
        ("18c", "Protocol", "", _ALL),
        ("18d", "Registration", "", _ALL),
        ("18e", "Access to the data", "", _ALL),
        ("18f", "Access to the code", "Methods", "where it can be had"),
        ("19", "Involvement of patients and the public", "", _ALL),
        ("20a", "Flow of participants", "Cohort", "a summary of any follow-up"),
        ("20b", "Their characteristics", "Table 1", "treatments, and any other that is no feature"),
        ("20c", "Evaluation beside development patients", "Table 1" * has["external"], "" if external else none),
        ("21", "Patients and events in each analysis", "Cohort; Comparison; Added value", ""),
        (
            "22",
            "The full model",
            "Printable model" * has["equation"],
            "how to obtain the model folder, and on what terms",
        ),
        ("23a", "Performance with intervals, and by subgroup", "Comparison; Thresholds; Calibration; Subgroups", ""),
        ("23b", "Differences in performance between sites", sites, "" if sites else "say that none were studied"),
        ("24", "Results of updating the model", "", none),
        ("25", "Interpretation", "", _ALL),
        ("26", "Limitations", "Shortcut audit; Sample size", "the discussion itself"),
        ("27a", "Poor or missing inputs in use", "", _ALL),
        ("27b", "What users must do and know", "", _ALL),
        ("27c", "Next steps", "", _ALL),
    ]


def _claim(has: dict[str, bool]) -> list[Item]:
    return [
        ("1", "Named as a study of AI", "", _ALL),
        ("2", "Abstract", "Verdict", "the abstract itself"),
        ("3", "Background and intended use", "", _ALL),
        ("4", "Aims and hypotheses", "", _ALL),
        ("5", "Prospective or retrospective", "", _ALL),
        ("6", "The study's goal", "", _ALL),
        ("7", "Where the data came from", "", _ALL),
        ("8", "Who was included and excluded", "Methods; Cohort", "how patients came to be in the export"),
        ("9", "Preparation of the data", "Methods; Processed films", "whatever was done before the export"),
        ("10", "Subsets of the data", "Methods", ""),
        ("11", "De-identification", "", _ALL),
        ("12", "Missing data", "Methods; Table 1", ""),
        ("13", "How the films were taken", "", _ALL),
        ("14", "How the reference standard was obtained", "", _ALL),
        ("15", "Why that reference standard", "", _ALL),
        ("16", "Who gave the labels", "", _ALL),
        ("17", "Labelling of the test set", "", _ALL),
        ("18", "Agreement between and within raters", "", _ALL),
        ("19", "How cases were dealt into partitions", "Methods; Cohort", ""),
        ("20", "At what level the partitions are apart", "Methods", ""),
        ("21", "Intended size of the test set", "Sample size", "what size was intended, and why"),
        ("22", "The model in detail", "Methods", ""),
        ("23", "Software", "Methods", ""),
        ("24", "Starting weights", "Methods", ""),
        ("25", "Training", "Methods; Further curves", ""),
        ("26", "Choice of the final model", "Methods; Verdict", ""),
        ("27", "Ensembles", "Methods", ""),
        ("28", "Measures of performance", "Methods", ""),
        ("29", "Tests and uncertainty", "Methods", ""),
        ("30", "Robustness", "Shortcut audit" + "; Each site left out" * has["sites"], "any other analysis"),
        ("31", "Methods of explanation", "Methods; Explanations", ""),
        ("32", "Internal evaluation", "Methods; Comparison", ""),
        (
            "33",
            "External testing",
            "External sites" * has["external"],
            "" if has["external"] else "say that there was none, or add it",
        ),
        ("34", "Trial registration", "", _ALL),
        ("35", "Numbers included and excluded", "Cohort", ""),
        (
            "36",
            "Characteristics in each partition",
            "Table 1",
            "those of each partition, if there is a single test set",
        ),
        ("37", "Performance and its uncertainty", "Comparison", ""),
        ("38", "Diagnostic accuracy and its precision", "Thresholds", ""),
        ("39", "Analysis of failures", "Worst errors", "what the errors have in common"),
        ("40", "Limitations", "Shortcut audit; Sample size", "the discussion itself"),
        ("41", "What it means for practice", "", _ALL),
        ("42", "Protocol, or further detail", "", _ALL),
        ("43", "Access to software, model and data", "", _ALL),
        ("44", "Funding", "", _ALL),
    ]


def _table(name: str, title: str, items: list[Item]) -> Table:
    rows = [
        (number, topic, "author" if not where else "partly supplied" if lacking else "supplied", where, lacking)
        for number, topic, where, lacking in items
    ]
    caption = (
        f"{title}: what this run supplies, and what the author must add. The guideline has each item's own wording."
    )
    return Table(
        name,
        caption,
        pd.DataFrame(rows, columns=["item", "topic", "status", "where", "the author must add"]),
        folded=True,
    )


def checklists(run: Run) -> list[Block]:
    has = {
        "external": bool(run.evidence.external),
        "sites": bool(run.sites.sites),
        "subgroups": any(run.evidence.subgroups.out_of_fold.values()),
        "dates": bool(run.period),
        "equation": any(each.equations for each in run.ran),
    }
    claim = [_table("claim", "CLAIM (2024)", _claim(has))] * any("image" in each.modalities for each in run.ran)
    return [_table("tripod_ai", "TRIPOD+AI (2024)", _tripod(has)), *claim]
