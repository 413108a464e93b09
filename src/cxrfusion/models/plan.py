"""Resolving an approach's parameters against a cohort's description, before any long work starts."""

from pathlib import Path
from typing import Any

from cxrfusion.cohort.description import Description
from cxrfusion.features.extractor import Weights
from cxrfusion.features.weights import weights_stamp
from cxrfusion.models.configuration import Configuration, FeaturePlan, TrainingPlan
from cxrfusion.models.registry import APPROACHES, approach_type, create
from cxrfusion.models.tuning import candidates
from cxrfusion.pipeline.errors import InputError, suggestion
from cxrfusion.pipeline.parameters import Modality, Parameters


def check_approaches(parameters: Parameters) -> None:
    """Stop on any mistake in the approaches' sections, in use or not, and on a name that has no approach."""
    for name in parameters.sections:
        if name not in APPROACHES:
            hint = suggestion(name, [*Parameters.model_fields, *APPROACHES])
            raise InputError(f"params.yaml: '{name}' is not a known key. {hint}")
        approach_type(name).settings_in(parameters, name)
    for name in parameters.estimators:
        if name in (*APPROACHES, "simulated"):
            raise InputError(f"params.yaml: 'estimators.{name}' has a name that is taken. Rename it.")
    names = [*APPROACHES, *parameters.estimators]
    for key, listed in (("approaches", parameters.approaches), ("tuning.space", parameters.tuning.space)):
        for name in listed:
            if name not in names:
                raise InputError(f"params.yaml: '{key}' lists '{name}', which is unknown. {suggestion(name, names)}")
    for name in parameters.approaches:
        if name not in (*parameters.sections, *parameters.estimators):
            raise InputError(f"params.yaml: '{name}' is missing. `cxrfusion init .` adds the section.")


def modalities_for(parameters: Parameters, description: Description) -> list[Modality]:
    if usable := [each for each in description.modalities if each in parameters.modalities]:
        return usable
    raise InputError(
        f"params.yaml: 'modalities' allows only {parameters.modalities[0]}, "
        f"but cohort '{parameters.cohort}' has only {description.modalities[0]}."
    )


def configure(name: str, parameters: Parameters, modalities: list[Modality], given: Any = None) -> Configuration:
    """`given` is the classifier of that name, if one was passed in Python."""
    estimator = name in parameters.estimators
    kind = approach_type(name, estimator)
    return Configuration(
        approach=name,
        modalities=[kind.confined_to] if kind.confined_to else modalities,
        settings=kind.settings_in(parameters, name),
        estimator=estimator,
        given=given,
    )


def plan_configurations(config: Configuration, parameters: Parameters, weights: Weights) -> TrainingPlan:
    approach, trials = create(config), parameters.tuning.trials
    tried = candidates(config, parameters.tuning, parameters.seed)
    search = f"; from these settings and up to {trials} random others, each fold's validation patients chose one"
    return TrainingPlan(
        approach=config.approach,
        seed=parameters.seed,
        decision=parameters.decision,
        sentence=approach.describe(parameters) + search * (len(tried) > 1),
        weights=weights,
        candidates=tried,
        variants=approach.variants(),
    )


def weights_for(parameters: Parameters, description: Description) -> Weights:
    choice = parameters.model.pretrained
    pretrained = not description.simulated if choice == "auto" else choice == "true"
    return Weights(pretrained=pretrained, folder=parameters.model.weights if pretrained else None)


def plan_training(name: str, parameters: Parameters, description: Description, given: Any = None) -> TrainingPlan:
    modalities = modalities_for(parameters, description)
    config = configure(name, parameters, modalities, given)
    if (needed := create(config).confined_to) and needed not in modalities:
        what, them = ("films", "them") if needed == "image" else ("a table", "it")
        reason = f"'modalities' leaves {them} out" if needed in description.modalities else "the cohort has none"
        skipped = f"it needs {what}, and {reason}"
        return TrainingPlan(approach=name, seed=parameters.seed, decision=parameters.decision, skipped=skipped)
    plan = plan_configurations(config, parameters, weights_for(parameters, description))
    has_several = len(description.targets[description.target_name(parameters.target)].findings) > 1
    return plan.model_copy(update={"sentence": plan.sentence + create(config).on_findings * has_several})


def networks_of(plan: TrainingPlan) -> list[str]:
    return list(dict.fromkeys(name for config in plan.configurations for name in create(config).networks()))


def networks_to_fetch(plan: TrainingPlan, parameters: Parameters) -> list[str]:
    """With the one that judges its synthetic films."""
    approaches = map(create, plan.configurations)
    is_judged = any(each.wants_synthetic_cases() and each.sees_films for each in approaches)
    return networks_of(plan) + [parameters.cgan.judge] * is_judged


def plan_features(plan: TrainingPlan, root: Path) -> FeaturePlan:
    approaches = [create(config) for config in plan.configurations]
    extractors = list(dict.fromkeys(extractor for approach in approaches for extractor in approach.extractors()))
    return FeaturePlan(
        networks={name: weights_stamp(name, plan.weights.under(root)) for name in networks_of(plan)},
        extractors=extractors,
        imputed=any(approach.takes_imputed for approach in approaches),
        weights=plan.weights,
    )
