"""The plan stage: a stamp for each later stage, which changes just when that stage must run again."""

import ast
import functools
import platform
from importlib.metadata import version
from typing import Any

from cxrfusion.cohort.inventory import cohort_stamp
from cxrfusion.features.weights import weights_stamp
from cxrfusion.models.configuration import ImputePlan
from cxrfusion.models.plan import plan_features, plan_training, weights_for
from cxrfusion.models.registry import create
from cxrfusion.pipeline.claim import require_apart
from cxrfusion.pipeline.graph import Stage, stages
from cxrfusion.pipeline.layout import PACKAGE, Layout
from cxrfusion.pipeline.stamps import code_stamp, digest_of, imports_in
from cxrfusion.pipeline.storage import content_digest
from cxrfusion.request import Request
from cxrfusion.synthesis.plan import SynthesisPlan

Stamp = dict[str, Any]
_STUDY = PACKAGE / "study.py"


@functools.cache
def _study() -> tuple[dict[str, ast.FunctionDef], set[str]]:
    """The methods of `Study`, and what its module imports for them all."""
    body = ast.parse(_STUDY.read_bytes()).body
    (study,) = (node for node in body if isinstance(node, ast.ClassDef))
    methods = {node.name: node for node in study.body if isinstance(node, ast.FunctionDef)}
    return methods, imports_in(node for node in body if isinstance(node, ast.Import | ast.ImportFrom))


def _stamp(stage: Stage, request: Request) -> Stamp:
    methods, shared = _study()
    method, values = methods[stage.method], request.parameters.model_dump(mode="json", include=set(stage.parameters))
    return {
        "parameters": values,
        "simulated": request.cohort.description.simulated,
        "script": digest_of(content_digest(stage.script), ast.unparse(method)),
        **code_stamp(*shared, *imports_in([method])),
    }


def stamps(layout: Layout, request: Request) -> dict[str, Stamp]:
    """By stage. Making them checks every parameter against the cohort, and writes nothing."""
    parameters, cohort = request.parameters, request.cohort
    cohort.description.target_name(parameters.target)
    found = {stage.name: _stamp(stage, request) for stage in stages(layout, parameters) if stage.method != "plan"}
    # The demo's files are written later, and have no links for DVC to miss.
    files = None if request.is_demo else cohort_stamp(cohort)
    if files:
        require_apart(cohort.sources(), stages(layout, parameters))
    found["ingest"] |= {"description": digest_of(cohort.description.model_dump_json()), "files": files}

    plans = [
        plan_training(name, parameters, cohort.description, request.classifiers.get(name))
        for name in parameters.approaches
    ]
    approaches = {plan.approach: create(plan.candidates[0]) for plan in plans if not plan.skipped}
    wanted = sorted(
        {seen for each in approaches.values() if each.wants_synthetic_cases() for seen in each.config.modalities}
    )
    synthesis = SynthesisPlan(modalities=wanted, max_ratio=parameters.synthesis.max_ratio if wanted else None)
    found["ctgan"]["plan"] = found["cgan"]["plan"] = synthesis.model_dump()
    if "image" in wanted:
        weights = weights_for(parameters, cohort.description)
        found["cgan"]["plan"] = synthesis.model_copy(update={"weights": weights}).model_dump()
        found["cgan"]["judge"] = weights_stamp(parameters.cgan.judge, weights.under(layout.root))
    found["impute"]["plan"] = ImputePlan(is_wanted=any(each.takes_imputed for each in approaches.values())).model_dump()
    for plan in plans:
        found[f"features@{plan.approach}"]["plan"] = plan_features(plan, layout.root).model_dump()
        train = found[f"train@{plan.approach}"]
        train["plan"] = plan.model_dump()
        if own := approaches.get(plan.approach):
            train["approach"] = code_stamp(type(own).__module__) | {"outside": digest_of(own.fingerprint())}
            train["synthesis"] = own.wants_synthetic_cases() and digest_of(found["ctgan"], found["cgan"])
    for stage in ("refit", "explain"):  # which run the approaches' code
        found[stage]["approaches"] = digest_of([found[f"train@{name}"]["approach"] for name in approaches])
    # Methods states these.
    libraries = [stamp["libraries"] for stamp in found.values()]
    found["report"]["software"] = digest_of(version("cxrfusion"), platform.python_version(), libraries)
    return found
