"""Everything that a finished run left, for the report to draw on."""

from dataclasses import dataclass
from functools import cached_property

from cxrfusion.cohort.flow import Flow
from cxrfusion.cohort.tables.times import NEVER
from cxrfusion.evaluation.added_value import AddedValue
from cxrfusion.evaluation.pooled import Pooled, pool
from cxrfusion.evaluation.results import Check, Evidence, Reliance
from cxrfusion.evaluation.sample_size import SampleSize
from cxrfusion.evaluation.sites import Sites
from cxrfusion.models.results import Trained
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.records import read_metrics
from cxrfusion.prepare.folds import FoldSizes
from cxrfusion.prepare.imputed import Imputation
from cxrfusion.synthesis.quality import ByFold, FilmQuality, RowQuality


@dataclass(frozen=True)
class Run(Trained):
    layout: Layout
    parameters: Parameters
    evidence: Evidence
    audit: dict[str, Check]
    reliance: dict[str, Reliance]
    added_value: dict[str, AddedValue]
    sites: Sites
    sample_size: SampleSize
    flow: Flow
    sizes: FoldSizes
    imputation: Imputation
    synthetic_rows: dict[str, RowQuality]  # for each fold in which the GAN made any
    synthetic_films: dict[str, FilmQuality]

    @classmethod
    def of(cls, layout: Layout, parameters: Parameters) -> "Run":
        rows = read_metrics(layout.metric("ctgan"), ByFold[RowQuality]).folds
        return cls(
            **vars(Trained.load(layout, parameters.approaches)),
            layout=layout,
            parameters=parameters,
            evidence=Evidence.load(layout),
            audit=read_metrics(layout.metric("audit"), dict[str, Check]),
            reliance=read_metrics(layout.metric("explanations"), dict[str, Reliance]),
            added_value=read_metrics(layout.metric("added_value"), dict[str, AddedValue]),
            sites=read_metrics(layout.metric("sites"), Sites),
            sample_size=read_metrics(layout.metric("sample_size"), SampleSize),
            flow=read_metrics(layout.metric("cohort"), Flow),
            sizes=read_metrics(layout.metric("split"), FoldSizes),
            imputation=read_metrics(layout.metric("impute"), Imputation),
            synthetic_rows={fold: quality for fold, quality in rows.items() if quality.copies is not None},
            synthetic_films=read_metrics(layout.metric("cgan"), ByFold[FilmQuality]).folds,
        )

    @cached_property
    def pooled(self) -> dict[str, Pooled]:
        """The recommended approach first, and then the others from the highest AUROC down."""
        areas = {name: each["auroc"].value for name, each in self.evidence.intervals.out_of_fold.items()}
        order = sorted(areas, key=lambda name: (name != self.best, -areas[name]))
        return {name: pool(self.named(name), self.cases, self.folds) for name in order}

    @property
    def period(self) -> str | None:
        """When the cases were seen. Anonymisers write a date such as 1901-01-01 for one that they remove."""
        times = self.cases.frame["time"].dropna()
        times = times[[not NEVER.match(each.isoformat()) for each in times]]
        return f"{times.min():%B %Y} to {times.max():%B %Y}" if len(times) else None

    @property
    def best(self) -> str:
        return self.evidence.verdict.recommended or ""

    @property
    def gains(self) -> dict[str, AddedValue]:
        """Over the rivals that there are."""
        return {name: each for name, each in self.added_value.items() if not each.undefined}

    @property
    def crossed(self) -> bool:
        """A holdout has no folds, however often it is repeated."""
        split = self.parameters.split
        return not (split.holdout or split.test_from)

    @property
    def scored(self) -> str:
        return "Out-of-fold" if self.crossed else "Test"
