"""The topics of CLAIM and TRIPOD+AI, and where this report answers each."""

import pandas as pd

AUTHOR = "only the author can answer"
_BOTH = "CLAIM, TRIPOD+AI"

_TOPICS = (
    ("Title, abstract, background and objectives", _BOTH, AUTHOR),
    ("Intended use, setting and users", _BOTH, AUTHOR),
    ("Study design, data sources and dates", _BOTH, AUTHOR),
    ("Eligibility, and the flow of patients", _BOTH, "Cohort; the clinical criteria are the author's"),
    ("Patients' characteristics", _BOTH, "Cohort (Table 1)"),
    ("Treatments received", "TRIPOD+AI", AUTHOR),
    ("De-identification", "CLAIM", AUTHOR),
    ("Image acquisition protocol", "CLAIM", AUTHOR),
    ("Reference standard or outcome: definition, assessors and blinding", _BOTH, AUTHOR),
    ("Predictors, and when they were measured", "TRIPOD+AI", "Cohort (Table 1); the timing is the author's"),
    ("Preprocessing", _BOTH, "Processed films; Methods"),
    ("Missing data", _BOTH, "Cohort (Table 1); Methods"),
    ("Sample size and its justification", _BOTH, "Cohort; the justification is the author's"),
    ("Partitions, and the level at which they are disjoint", _BOTH, "Cohort; Methods"),
    ("Model, initialisation, training and selection", _BOTH, "Methods; Curves"),
    ("Class imbalance and recalibration", "TRIPOD+AI", "Synthesis; Calibration"),
    ("Software and versions", _BOTH, "Methods"),
    ("Performance measures and their uncertainty", _BOTH, "Comparison"),
    ("Calibration, thresholds and clinical utility", "TRIPOD+AI", "Calibration"),
    ("Fairness, and differences between sites", "TRIPOD+AI", "Subgroups"),
    ("External testing", _BOTH, "Comparison and Subgroups, if split.external is set"),
    ("Robustness and sources of bias", _BOTH, "Verdict (shortcut audit)"),
    ("Explainability", "CLAIM", "Explanations"),
    ("Failure analysis", "CLAIM", "Worst errors"),
    ("Limitations, and implications for practice", _BOTH, AUTHOR),
    ("Ethics approval, registration, protocol, funding and conflicts", _BOTH, AUTHOR),
    ("Patient and public involvement", "TRIPOD+AI", AUTHOR),
    ("Availability of data, code and model", _BOTH, AUTHOR),
)


def checklist() -> pd.DataFrame:
    return pd.DataFrame(_TOPICS, columns=["topic", "guideline", "where it is answered"])
