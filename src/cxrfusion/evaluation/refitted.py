"""The refit stage: the recommended model fitted again with less to see, on fewer patients, and without each site."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.description import ALONE
from cxrfusion.evaluation.added_value import AddedValue, added_value
from cxrfusion.evaluation.bootstrap import Resampling
from cxrfusion.evaluation.metrics import TOO_FEW
from cxrfusion.evaluation.pooled import Pooled, pool, tested
from cxrfusion.evaluation.rivals import Rival, score_rival
from cxrfusion.evaluation.sample_size import CurvePoint, SampleSize, sample_size
from cxrfusion.evaluation.sites import Sites, by_site
from cxrfusion.evaluation.subgroups import too_small
from cxrfusion.models.refit import Refit, refit_all
from cxrfusion.models.results import Results, Trained
from cxrfusion.models.sources import load_plan
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Evaluation, Impute, Modality, RefitSettings
from cxrfusion.pipeline.records import write_metrics
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.prepare.folds import fits_of, known_in, load_folds
from cxrfusion.prepare.split import site_fold, thinned

_SEEN: dict[Modality, str] = {"table": "the table", "image": "the film"}


@dataclass(frozen=True)
class RefitResults:
    rivals: dict[str, Rival | str]
    added_value: dict[str, AddedValue]
    sites: Sites
    sample_size: SampleSize

    def save(self, layout: Layout, simulated: bool) -> None:
        for name in ("added_value", "sites", "sample_size"):
            write_metrics(layout.metric(name), getattr(self, name), simulated)


@dataclass(frozen=True)
class RefitRequest:
    settings: RefitSettings
    evaluation: Evaluation
    impute: Impute
    validation: float  # as `split.validation`
    seed: int
    classifiers: dict[str, Any]  # those that were passed in Python


@dataclass(frozen=True)
class _Refitter:
    trained: Trained
    best: Results
    layout: Layout
    request: RefitRequest

    @property
    def resampling(self) -> Resampling:
        return Resampling(self.trained.cases.groups, self.request.evaluation.resamples, self.request.seed)

    def _refit(self, results: Results, **less: Any) -> Refit:
        plan = load_plan(results.approach, self.layout, self.request.classifiers.get(results.approach))
        return replace(Refit(plan, load_folds(self.layout.folds)), **less)

    def _pooled(self, refits: dict[Any, Refit]) -> dict[Any, Pooled | str]:
        cases = self.trained.cases
        return {
            key: each.skipped or pool(each, cases, fits_of(cases, refits[key].folds))
            for key, each in refit_all(refits, cases, self.layout, self.request.impute).items()
        }

    def rivals(self) -> dict[str, Rival | str]:
        """Each is the recommended approach or, for a modality that this cannot see, the first approach that can."""
        cases, folds, best = self.trained.cases, self.trained.folds, self.best
        wanted: dict[str, tuple[Modality, list[str] | None]] = {name: (seen, None) for seen, name in ALONE.items()}
        wanted |= {name: ("table", columns) for name, columns in cases.baselines.items()}
        able = [best, *sorted(self.trained.ran, key=lambda each: not each.is_reference)]
        given: dict[str, Pooled | str] = {}
        abouts, refits = {}, {}
        for name, (modality, columns) in wanted.items():
            if not (own := next((each for each in able if modality in each.modalities), None)):
                given[name] = f"no approach saw {_SEEN[modality]}"
                continue
            abouts[name] = (
                f"{own.approach} on "
                f"{listed(cases.description.baselines[name], 20) if columns else f'{_SEEN[modality]} alone'}"
            )
            if not columns and len(own.modalities) == 1:
                given[name] = f"{best.approach} sees nothing else" if own is best else pool(own, cases, folds)
            elif not columns and all(f"{modality} alone" in each.variants for each in own.folds):  # fitted in training
                given[name] = pool(own, cases, folds, f"{modality} alone")
            else:
                refits[name] = self._refit(own, modality=modality, columns=columns)
                abouts[name] += ", without synthetic cases" * own.synthetic
        given, model = given | self._pooled(refits), tested(best, cases, folds)
        labelled = model.labelled(cases)
        found = {
            name: one if isinstance(one := given[name], str) else Rival(abouts[name], labelled, one) for name in wanted
        }
        return found | {name: score_rival(name, model, cases, folds) for name in cases.description.scores}

    def learning_curve(self) -> list[CurvePoint]:
        """On the first repeat. A share that leaves too few patients to fit has no point."""
        cases, refits = self.trained.cases, {}
        folds = [fold for fold in load_folds(self.layout.folds) if fold.repeat == 0]
        shares = sorted(self.request.settings.learning_curve)
        for share in shares:
            with suppress(InputError):
                thin = [
                    thinned(cases, fold, share, derive_seed(self.request.seed, "thinned", fold.name)) for fold in folds
                ]
                refits[share] = self._refit(self.best, folds=thin)
        if shares and self.best.synthetic:  # or the last step would be that of adding synthetic cases too
            refits[1] = self._refit(self.best, folds=folds)
        whole = pool(self.best, cases, self.trained.folds)
        fitted = [(refits[share].folds, each) for share, each in self._pooled(refits).items()]
        fitted += [] if 1 in refits else [(folds, whole.where(whole.repeat == 0))]
        return [
            CurvePoint(
                patients=round(np.mean([cases.patients(fold.known) for fold in own])),
                auroc=self.resampling.auroc(pooled),
                log_loss=pooled.scores()["log_loss"],
            )
            for own, pooled in fitted
            if isinstance(pooled, Pooled)
        ]

    def sites(self) -> Sites:
        cases, folds = self.trained.cases, load_folds(self.layout.folds)
        whole, names = pool(self.best, cases, self.trained.folds), cases.frame["site"].to_numpy()
        frame = cases.frame.iloc[np.union1d(known_in(folds), whole.cases)].query("site != ''")
        patients = frame.groupby("site")["group"].nunique()
        given: dict[str, Pooled | str] = {}
        refits = {}
        for site in (
            patients[patients >= TOO_FEW].nlargest(self.request.settings.sites).index if len(patients) > 1 else ()
        ):
            try:
                fold = site_fold(
                    cases, folds, site, self.request.validation, derive_seed(self.request.seed, "site", site)
                )
            except InputError as error:
                given[site] = str(error).partition(". ")[0]
                continue
            if why := too_small(whole.where(names[whole.cases] == site), cases.groups):
                given[site] = why
            else:
                refits[site] = self._refit(self.best, folds=[fold])
        given |= self._pooled(refits)
        return by_site(given, len(patients) - len(given) if given else 0, cases, self.resampling)


def refit(trained: Trained, best: str | None, layout: Layout, request: RefitRequest) -> RefitResults:
    cases, folds = trained.cases, trained.folds
    size = sample_size(cases, pd.read_parquet(layout.table), known_in(folds))
    if best is None:
        return RefitResults({}, {}, Sites(sites={}, not_scored={}, other_sites=0), size)
    refitter = _Refitter(trained, trained.named(best), layout, request)
    rivals, model = refitter.rivals(), tested(trained.named(best), cases, folds)
    return RefitResults(
        rivals,
        added_value(model, rivals, cases, request.evaluation, refitter.resampling),
        refitter.sites(),
        size.model_copy(update={"learning_curve": refitter.learning_curve()}),
    )
