"""Approaches by name. Each is imported only when it is asked for."""

import pkgutil

from cxrfusion.approaches.contract import Approach
from cxrfusion.approaches.setup import Setup
from cxrfusion.core.errors import InputError, suggestion

APPROACHES = {
    "hierarchical": "cxrfusion.approaches.hierarchical:Hierarchical",
    "risk": "cxrfusion.approaches.risk:Risk",
    "cascade": "cxrfusion.approaches.cascade:Cascade",
    "joint": "cxrfusion.approaches.joint:Joint",
    "ensemble": "cxrfusion.approaches.ensemble:Ensemble",
    "stack": "cxrfusion.approaches.stack:Stack",
    "logistic": "cxrfusion.approaches.logistic:Logistic",
}


def approach_type(name: str) -> type[Approach]:
    if name not in APPROACHES:
        raise InputError(f"params.yaml: 'approaches' lists '{name}', which is unknown. {suggestion(name, APPROACHES)}")
    return pkgutil.resolve_name(APPROACHES[name])


def create(setup: Setup) -> Approach:
    return approach_type(setup.approach)(setup)
