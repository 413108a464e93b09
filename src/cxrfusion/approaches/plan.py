"""Resolving the parameters against a cohort's description, before any long work starts."""

from pathlib import Path

from cxrfusion.approaches.registry import APPROACHES, approach_type, create
from cxrfusion.approaches.setup import Job, Needs, Setup
from cxrfusion.approaches.tuning import candidates
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.inventory import cohort_stamp
from cxrfusion.core import paths
from cxrfusion.core.errors import InputError, suggestion
from cxrfusion.core.parameters import Modality, Parameters
from cxrfusion.core.storage import atomic, write_json
from cxrfusion.features.extractor import Weights
from cxrfusion.features.weights import pin
from cxrfusion.synthesis.order import ORDER, Order


def weights_for(parameters: Parameters, description: Description) -> Weights:
    choice = parameters.model.pretrained
    pretrained = not description.simulated if choice == "auto" else choice == "true"
    return Weights(pretrained=pretrained, folder=parameters.model.weights if pretrained else None)


def modalities_for(parameters: Parameters, description: Description) -> list[Modality]:
    if usable := [each for each in description.modalities if each in parameters.modalities]:
        return usable
    raise InputError(
        f"params.yaml: 'modalities' allows only {parameters.modalities[0]}, "
        f"but cohort '{parameters.cohort}' has only {description.modalities[0]}."
    )


def setups_for(name: str, parameters: Parameters, modalities: list[Modality]) -> tuple[list[Setup], dict[str, Setup]]:
    """An approach's candidates and variants, before their weights are pinned."""
    kind = approach_type(name)
    setup = Setup(
        approach=name,
        modalities=["image"] if kind.needs_films else modalities,
        settings=kind.settings_in(parameters, name),
    )
    return candidates(setup, parameters.tuning, parameters.seed), create(setup).variants()


def plan_job(name: str, parameters: Parameters, description: Description) -> Job:
    modalities, weights = modalities_for(parameters, description), weights_for(parameters, description)
    job = Job(approach=name, seed=parameters.seed, decision=parameters.decision, top_down=approach_type(name).top_down)
    if approach_type(name).needs_films and "image" not in modalities:
        reason = "'modalities' leaves them out" if description.images else "the cohort has none"
        return job.model_copy(update={"skipped": f"it needs films, and {reason}"})

    def pinned(setup: Setup) -> Setup:
        trunks = {network: pin(network, weights) for network in create(setup).networks()}
        return setup.model_copy(update={"trunks": trunks, "weights": weights.folder if trunks else None})

    tried, variants = setups_for(name, parameters, modalities)
    tried = list(map(pinned, tried))
    needs = needs_of(tried)
    return job.model_copy(
        update={
            "candidates": tried,
            "radiomics": any(each.output == "radiomics" for each in needs.extractors),
            "calibrated": approach_type(name).calibrated,
            "imputed": needs.imputed,
            "variants": {title: pinned(each) for title, each in variants.items()},
        }
    )


def needs_of(setups: list[Setup]) -> Needs:
    approaches = [create(setup) for setup in setups]
    return Needs(
        extractors=list(dict.fromkeys(extractor for each in approaches for extractor in each.extractors())),
        imputed=any(each.imputes and each.sees_table for each in approaches),
        weights=next((setup.weights for setup in setups if setup.weights), None),
    )


def write_plan(parameters: Parameters, description: Description, folder: Path) -> None:
    stamp = cohort_stamp(description, paths.RAW / parameters.cohort)
    jobs = [plan_job(name, parameters, description) for name in parameters.approaches]
    if unknown := set(parameters.tuning.space) - set(APPROACHES):
        name = min(unknown)
        raise InputError(f"params.yaml: 'tuning.space.{name}' names no approach. {suggestion(name, APPROACHES)}")
    order = Order()
    if "hierarchical" in parameters.approaches and parameters.synthesis.method == "gan":
        order = Order(modalities=modalities_for(parameters, description), max_ratio=parameters.synthesis.max_ratio)
    with atomic(folder, folder=True) as scratch:
        write_json(scratch / "cohort.json", {"files": stamp})
        # Nothing reads it, but as its dependency it makes `simulate` wait until `plan` has checked the demo's files.
        write_json(scratch / "simulate.json", parameters.simulate.model_dump())
        write_json(scratch / ORDER, order.model_dump())
        for job in jobs:
            needs = needs_of([*job.candidates, *job.variants.values()])
            write_json(scratch / job.approach / "features.json", needs.model_dump())
            write_json(scratch / job.approach / "train.json", job.model_dump())
