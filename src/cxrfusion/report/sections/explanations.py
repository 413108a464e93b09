"""Sections on what the models rely on, and where the recommended one goes most wrong."""

import json

import pandas as pd

from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, CaseCard, Picture, Table, Text, drawn
from cxrfusion.report.numbers import p_value
from cxrfusion.report.run import Run
from cxrfusion.report.style import NARROW, bars

_MOST_COLUMNS = 15
_MAPS = (
    "Warmer is more evidence for the call. A network's map is Grad-CAM's. That of a model which is linear in the "
    "film's zones is the evidence of each zone, and leaves out what is pooled over the whole film."
)


def reliance(run: Run) -> list[Block]:
    found = [(name, run.reliance[name]) for name in run.pooled if name in run.reliance]
    modalities = {name: each.auroc_drop_by_modality for name, each in found if each.auroc_drop_by_modality}
    columns = pd.DataFrame({name: each.log_loss_rise_by_column for name, each in found if each.log_loss_rise_by_column})
    attention = {name: each.grad_cam for name, each in found if each.grad_cam}
    shares = ["cases", "share_in_lungs_when_right", "share_in_lungs_when_wrong", "share_of_film_that_is_lung"]
    blocks: list[Block] = []
    if not columns.empty:
        first = columns.columns[0]
        columns = columns.sort_values(first, ascending=False)
        title = f"What {first} relies on{' (simulated)' * run.cases.simulated}"
        figure = bars(title, columns[first].dropna().head(_MOST_COLUMNS).to_dict(), "rise in log loss", NARROW)
        caption = (
            "The rise in test log loss when a column's values are shuffled between patients. Columns that go "
            "together share their credit."
        )
        blocks += [
            Picture("importance", caption, [figure]),
            Table("importance", caption, columns.reset_index(names="column"), folded=True),
        ]
    samples = run.layout.report / "explanations"
    return [
        *blocks,
        *(
            Table(
                f"contributions_{name}",
                f"What each part of {name} contributes, on the test cases. Members overlap, so little is lost "
                "without any one.",
                tables.contributions(each.contributions),
                folded=True,
            )
            for name, each in run.evidence.details.items()
            if each.contributions
        ),
        Table(
            "modalities",
            "The AUROC that is lost when a modality is swapped for another patient's, without refitting.",
            tables.listing(modalities, "approach", ["image", "table"]),
            folded=True,
        ),
        *drawn(
            run.layout.plots / "evaluate",
            "*_ranking",
            "The table's columns by their mutual information with the label.",
            folded=True,
        ),
        Table(
            "attention",
            "The share of each map that lies inside the lungs. An even map would equal the share of the film that "
            "is lung.",
            tables.listing(attention, "approach", shares),
            folded=True,
        ),
        *drawn(
            samples,
            "grad_cam_*",
            f"Maps on test films, with the lungs outlined in blue. {_MAPS}",
            folded=True,
            private=True,
        ),
        *drawn(
            samples, "tsne_*", "A t-SNE of the films' features. No label placed the points.", folded=True, private=True
        ),
    ]


def worst_errors(run: Run) -> list[Block]:
    rows = pd.read_parquet(run.layout.errors)
    if rows.empty:
        return [Text(f"{run.best} made no wrong call.")]
    rows["probability"] = rows["probability"].map(p_value)
    cards = []
    for row in rows.to_dict("records"):
        about = {"true": row["true"], "called": row["called"], "probability of the true class": row["probability"]}
        about |= {"film": row["film"], f"what moved it most, in log odds towards '{row['called']}'": row["why"]}
        pictures = {"The film, cropped": row["picture"], f"Evidence for '{row['called']}'": row["map"]}
        cards.append(
            CaseCard(
                f"Patient {row['patient']}: {row['true']}, called {row['called']}",
                {key: each for key, each in about.items() if each},
                {key: each for key, each in pictures.items() if each},
                json.loads(row["values"]),
            )
        )
    note = f"The wrong calls in which {run.best} gave the true class least. Open one, and check its label first."
    listed = rows[["patient", "film", "true", "called", "probability"]].rename(
        columns={"probability": "probability of the true class"}
    )
    return [
        Text(note + f" {_MAPS}" * bool(rows["map"].notna().any()), "note"),
        *cards,
        Table("worst_errors", "The same cases as a list.", listed, folded=True, private=True),
    ]
