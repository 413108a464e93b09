"""The pipeline's stages, as methods on a root folder. DVC, the command line and Python all come through here.

A stage imports what it needs inside its method. So it waits for no other stage's libraries, and its stamp covers just
the code that it runs.
"""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self

from cxrfusion.cohort.description import Cohort
from cxrfusion.pipeline import cluster
from cxrfusion.pipeline.claim import Lock, claim
from cxrfusion.pipeline.errors import unwinding
from cxrfusion.pipeline.graph import stages
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters, load_parameters
from cxrfusion.pipeline.records import DIGITS, read_metrics, write_metrics
from cxrfusion.pipeline.stamps import read_plan
from cxrfusion.pipeline.storage import atomic, scratch_beside, write_csv, write_json

if TYPE_CHECKING:
    from cxrfusion.prediction.model import Model
    from cxrfusion.prediction.validate import Validated
    from cxrfusion.request import Request
    from cxrfusion.result import Result

Arguments = ParamSpec("Arguments")
StageMethod = Callable[Concatenate["Study", Arguments], None]


def _stage(method: StageMethod[Arguments]) -> StageMethod[Arguments]:
    @functools.wraps(method)
    def claimed(study: "Study", /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        with study._claimed():
            for stage in stages(study.layout, study.parameters):
                if stage.method == method.__name__:
                    stage.mark_started(study.layout)
            method(study, *arguments, **keywords)

    return claimed


class Study:
    """A cohort's way from raw files to a report, in a folder that needs neither git nor DVC.

    The parameters are those of the folder's params.yaml or, without one, the defaults.
    """

    def __init__(self, root: str | Path) -> None:
        self.layout = Layout(Path(root).expanduser().absolute())
        self._lock = Lock(self.layout.data / ".lock", self.layout.root)
        self._request: Request | None = None

    def configure(self, cohort: Any = None, approaches: Any = None, **parameters: Any) -> Self:
        """Set what the stages work on. What is not given comes from params.yaml, which is never written.

        `cohort` is a name, or a dict like a description, whose `table` may be a DataFrame. An approach is a name or a
        scikit-learn classifier. The rest are nested like params.yaml, as in `split={"folds": 3}`.
        """
        from cxrfusion.request import Request

        self._request = Request.of(self.layout, cohort, approaches, parameters)
        return self

    def run(self, cohort: Any = None, approaches: Any = None, **parameters: Any) -> "Result":
        """Run every stage that is stale, with arguments as for `configure`."""
        from cxrfusion.result import Result

        self.configure(cohort, approaches, **parameters)
        # Between two of DVC's stages only its own lock is held.
        dvc = Lock(self.layout.root / ".dvc/tmp/lock", self.layout.root)
        with self._claimed(), dvc.held() if (self.layout.root / ".dvc").is_dir() else nullcontext():
            self.plan()
            for stage in stages(self.layout, self.parameters):
                is_idle = stage.method == "plan" or (stage.method == "simulate" and not self.request.is_demo)
                if not is_idle and not stage.is_done(self.layout):
                    getattr(self, stage.method)(*filter(None, [stage.approach]))
                    stage.mark_done(self.layout)
            return Result.of(self.layout, self.request)

    def validate(
        self,
        model: "str | Path | Model",
        cohort: Any,
        *,
        name: str | None = None,
        recalibrate: str | Path | None = None,
        same_units: Collection[str] = (),
        **loading: Any,
    ) -> "Validated":
        """Score a saved model on a cohort, given as for `run`, and write data/validation/NAME.

        `name` is for a cohort that is a dict, which is otherwise called `mine`.
        `recalibrate` is a folder for a copy of the model that is recalibrated to this cohort. The other options are
        those of `cxrfusion.predict`.
        """
        from cxrfusion.prediction.model import Model, load_model
        from cxrfusion.prediction.validate import validate
        from cxrfusion.request import GIVEN, parameters_file

        parameters = load_parameters(parameters_file(self.layout))
        if not isinstance(model, Model):
            if parameters.model.weights and not loading.get("weights"):
                loading["weights"] = self.layout.root / parameters.model.weights
            model = load_model(model, **loading)
        name, copy = (
            name or (GIVEN if isinstance(cohort, Mapping) else cohort),
            Path(recalibrate) if recalibrate else None,
        )
        return validate(model.saved, cohort, name, self.layout, parameters, copy, same_units)

    @property
    def request(self) -> "Request":
        return self._request or self.configure().request

    @property
    def parameters(self) -> Parameters:
        return self.request.parameters

    @property
    def cohort(self) -> Cohort:
        return self.request.cohort

    @contextmanager
    def _claimed(self) -> Iterator[None]:
        claim(self.layout, stages(self.layout, self.parameters))
        with unwinding(), self._lock.held(), cluster.allowed(self.layout.data):
            yield

    @_stage
    def plan(self) -> None:
        from cxrfusion.cohort.simulate.folder import void_stale_receipt
        from cxrfusion.models.leftovers import remove_dropped
        from cxrfusion.planning import stamps

        self.request.write_tables()
        with atomic(self.layout.plan, folder=True) as scratch:
            for name, stamp in stamps(self.layout, self.request).items():
                write_json(scratch / self.layout.stamp(name).name, stamp)
        void_stale_receipt(self.layout.demo)
        remove_dropped(self.parameters.approaches, self.layout)

    @_stage
    def simulate(self) -> None:
        from cxrfusion.cohort.simulate.export import simulate

        simulate(self.parameters.simulate, self.layout.demo)

    @_stage
    def ingest(self) -> None:
        from cxrfusion.cohort.cautions import cautions
        from cxrfusion.cohort.ingest import ingest

        layout = self.layout
        with scratch_beside(layout.data / "ingest", folder=True) as scratch:
            found = ingest(self.cohort, self.parameters.target, scratch, self.parameters.ingest, layout.cache)
            found.save(layout)
        write_metrics(layout.metric("cohort"), found.flow, found.cases.simulated)
        warnings = (f"warning: {each}" for each in cautions(found))
        print(found.account(), *warnings, f"{layout.exclusions} names everything that was left out.", sep="\n")

    @_stage
    def split(self) -> None:
        from cxrfusion.cohort.cases import Cases
        from cxrfusion.prepare.folds import save_folds
        from cxrfusion.prepare.split import describe_folds, make_folds

        cases = Cases.load(self.layout.cases)
        folds = make_folds(cases, self.parameters.split, self.parameters.seed)
        save_folds(folds, self.layout.folds)
        write_metrics(self.layout.metric("split"), describe_folds(cases, folds), cases.simulated)

    @_stage
    def explore(self) -> None:
        import pandas as pd

        from cxrfusion.cohort.cases import Cases
        from cxrfusion.cohort.profile import one_case_each, with_age_and_sex
        from cxrfusion.evaluation.characteristics import characteristics, further_summaries, sides_of
        from cxrfusion.prepare.split import external_and_inside
        from cxrfusion.report.exploration import exploration_figures
        from cxrfusion.report.style import save_all, styled

        layout, cases = self.layout, Cases.load(self.layout.cases)
        table = pd.read_parquet(layout.table)
        external, inside = (one_case_each(cases, rows) for rows in external_and_inside(cases, self.parameters.split))
        whole, sides = with_age_and_sex(cases, table), sides_of(cases, inside)
        described = characteristics(
            whole.iloc[inside], sides, cases.title, whole.iloc[external] if len(external) else None
        )
        write_csv(layout.metrics / "characteristics.csv", described)
        with styled():
            figures = exploration_figures(table.iloc[inside].drop(columns=further_summaries(cases)), sides, cases.title)
            save_all(figures, layout.plots / "explore")

    @_stage
    def impute(self) -> None:
        import pandas as pd

        from cxrfusion.models.configuration import ImputePlan
        from cxrfusion.prepare.folds import load_folds
        from cxrfusion.prepare.tables import impute_folds

        layout = self.layout
        table, plan = pd.read_parquet(layout.table), read_plan(layout.stamp("impute"), ImputePlan)
        folds = load_folds(layout.folds) if plan.is_wanted else []
        found = impute_folds(table, folds, layout.imputed, self.parameters.impute, self.parameters.seed)
        write_metrics(layout.metric("impute"), found, self.cohort.description.simulated)

    @_stage
    def images(self) -> None:
        from cxrfusion.prepare.images import enhance_all

        layout = self.layout
        found = enhance_all(layout.films, layout.masks, layout.images, self.parameters.images, layout.cache)
        write_metrics(layout.metric("images"), found, self.cohort.description.simulated)
        if found.get("cohort_masks_used") is False:
            print(f"Only {found['films_with_mask']} of {found['films']} films have a mask, so all get contours.")

    @_stage
    def audit(self) -> None:
        import pandas as pd

        from cxrfusion.cohort.cases import Cases
        from cxrfusion.evaluation.audit import audit
        from cxrfusion.prepare.films import Films

        layout = self.layout
        cases, table, films = Cases.load(layout.cases), pd.read_parquet(layout.table), Films.load(layout.images)
        checks = audit(cases, table, films, self.parameters.audit, self.parameters.seed)
        write_json(layout.metric("audit"), checks, DIGITS)

    @_stage
    def ctgan(self) -> None:
        from cxrfusion.synthesis.plan import SynthesisPlan
        from cxrfusion.synthesis.rows import make_rows

        layout, plan = self.layout, read_plan(self.layout.stamp("ctgan"), SynthesisPlan)
        found = plan.fill(make_rows, "table", layout, layout.ctgan, self.parameters.ctgan, self.parameters.seed)
        write_metrics(layout.metric("ctgan"), found, self.cohort.description.simulated)

    @_stage
    def cgan(self) -> None:
        from cxrfusion.synthesis.films import make_films
        from cxrfusion.synthesis.plan import SynthesisPlan

        layout, plan = self.layout, read_plan(self.layout.stamp("cgan"), SynthesisPlan)
        found = plan.fill(make_films, "image", layout, layout.synthetic, self.parameters.cgan, self.parameters.seed)
        write_metrics(layout.metric("cgan"), found, self.cohort.description.simulated)

    @_stage
    def samples(self) -> None:
        from cxrfusion.cohort.cases import Cases
        from cxrfusion.prepare.folds import fits_of, load_folds
        from cxrfusion.prepare.imputed import Imputation
        from cxrfusion.report.imputation import imputation_figures
        from cxrfusion.report.samples import sample_figures
        from cxrfusion.report.style import save_all, styled

        layout = self.layout
        cases = Cases.load(layout.cases)
        fold = fits_of(cases, load_folds(layout.folds))[0]
        importance = read_metrics(layout.metric("impute"), Imputation).importance
        with styled():
            save_all(imputation_figures(layout.imputed / fold.name, importance, cases.title), layout.plots / "impute")
            save_all(sample_figures(cases, fold, self.parameters.images, layout), layout.report / "samples")

    @_stage
    def features(self, approach: str) -> None:
        from cxrfusion.models.configuration import FeaturePlan
        from cxrfusion.models.gather import gather

        gather(approach, read_plan(self.layout.stamp(f"features@{approach}"), FeaturePlan), self.layout)

    @_stage
    def train(self, approach: str) -> None:
        from cxrfusion.cohort.cases import Cases
        from cxrfusion.models.crossval import cross_validate
        from cxrfusion.models.manifest import describe_model
        from cxrfusion.models.predictions import external_table, prediction_table
        from cxrfusion.models.sources import load_plan
        from cxrfusion.prepare.folds import fits_of, load_folds

        layout, plan = self.layout, load_plan(approach, self.layout, self.request.classifiers.get(approach))
        cases, dealt = Cases.load(layout.cases), load_folds(layout.folds)
        folds = fits_of(cases, dealt)
        with atomic(layout.models / approach, folder=True) as models:
            results = cross_validate(plan, cases, dealt, layout, models)
            describe_model(plan, results, cases, folds, self.parameters.ingest, self.parameters.images, layout, models)
        results.save(layout.training)
        write_csv(layout.predictions / f"{approach}.csv", prediction_table(results, cases, folds))
        write_csv(layout.external / f"{approach}.csv", external_table(results, cases, folds))

    @_stage
    def evaluate(self) -> None:
        from cxrfusion.evaluation.evidence import gather_evidence
        from cxrfusion.models.results import Trained
        from cxrfusion.report.curves import write_curves
        from cxrfusion.report.style import styled

        trained = Trained.load(self.layout, self.parameters.approaches)
        evidence = gather_evidence(trained, self.layout, self.parameters.evaluation, self.parameters.seed)
        evidence.save(self.layout, trained.cases.simulated)
        with styled():
            write_curves(trained.results, trained.cases, trained.folds, self.layout.plots)

    @_stage
    def refit(self) -> None:
        from cxrfusion.evaluation.refitted import RefitRequest, refit
        from cxrfusion.evaluation.results import recommended
        from cxrfusion.models.results import Trained
        from cxrfusion.report.gains import rival_figures
        from cxrfusion.report.style import save_all, styled

        layout, parameters = self.layout, self.parameters
        trained, best = Trained.load(layout, parameters.approaches), recommended(layout)
        settings = parameters.refit, parameters.evaluation, parameters.impute, parameters.split.validation
        found = refit(trained, best, layout, RefitRequest(*settings, parameters.seed, self.request.classifiers))
        found.save(layout, trained.cases.simulated)
        with styled():
            save_all(rival_figures(found.rivals, str(best), trained.cases), layout.plots / "refit")

    @_stage
    def explain(self) -> None:
        from cxrfusion.evaluation.explanation import explain
        from cxrfusion.evaluation.mistakes import worst_mistakes
        from cxrfusion.evaluation.results import recommended
        from cxrfusion.models.results import Trained
        from cxrfusion.report.explained import explanation_figures, save_mistakes
        from cxrfusion.report.style import save_all, styled

        layout, seed, trained = self.layout, self.parameters.seed, Trained.load(self.layout, self.parameters.approaches)
        found = explain(trained, layout, seed)
        measures = {name: explanation.measures for name, explanation in found.items()}
        write_metrics(layout.metric("explanations"), measures, trained.cases.simulated)
        mistakes = worst_mistakes(trained.named(best), trained, layout) if (best := recommended(layout)) else []
        save_mistakes(mistakes, trained.cases, layout)
        with styled():
            save_all(explanation_figures(found, trained, layout, seed), layout.report / "explanations")

    @_stage
    def report(self) -> None:
        from cxrfusion.report.calculator import write_calculator
        from cxrfusion.report.manuscript import write_manuscript
        from cxrfusion.report.page import write_page
        from cxrfusion.report.run import Run
        from cxrfusion.report.sections import document
        from cxrfusion.report.style import styled
        from cxrfusion.report.verdict import closing_lines

        run, folder = Run.of(self.layout, self.parameters), self.layout.report
        write_calculator(run, folder / "calculator.html")
        with styled():
            write_page(content := document(run), folder)
            write_manuscript(content, folder / "manuscript.docx")
        print(closing_lines(run), f"The report is {folder / 'index.html'}, with manuscript.docx beside it.", sep="\n")
