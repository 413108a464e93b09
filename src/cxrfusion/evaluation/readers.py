"""People's own calls, scored beside the models on the cases that they read."""

from dataclasses import replace
from functools import partial

import numpy as np

from cxrfusion.cohort.cases import READER, Cases
from cxrfusion.evaluation.bootstrap import Totals, by_rank, replicates, unresampled
from cxrfusion.evaluation.comparison import Difference, by_fold, judge
from cxrfusion.evaluation.metrics import call_scores, confusion, ratio
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import CallScores, ReaderScores
from cxrfusion.pipeline.arrays import Bools, Floats


def _matched(part: Pooled, totals: Totals, label: int, called: Bools) -> dict[str, Floats]:
    """The reader's sensitivity and specificity for one leaf, and the model's sensitivity at that specificity.

    `called` says for every case of the cohort whether the reader called this leaf.
    """
    own, rest = (counts[:, ::-1] for counts in by_rank(part, label, totals))
    _, false, _, true = totals(2 * (part.labels == label) + called[part.cases], 4).T
    # Down the ranking until as many others are called as the reader called. A tie is split in proportion.
    spare = false[:, None] - (rest.cumsum(1) - rest)
    taken = np.where(rest > 0, np.clip(spare / np.maximum(rest, 1e-9), 0, 1), spare >= 0)
    model, reader = ratio((own * taken).sum(1), own.sum(1)), ratio(true, own.sum(1))
    specificity = 1 - ratio(false, rest.sum(1))
    gain = np.where(np.isnan(specificity), np.nan, model - reader)
    return {"model": model, "reader": reader, "specificity": specificity, "gain": gain}


def sensitivity_gain(
    name: str, reader: str, read: Pooled, called: Bools, label: int, groups: np.ndarray, resamples: int, seed: int
) -> Difference:
    """A model's sensitivity at the reader's specificity, less the reader's. The threshold is matched anew in every
    resample, so its own uncertainty counts."""
    scorer = partial(_matched, label=label, called=called)

    def gain(part: Pooled) -> float:
        return unresampled(part, scorer)["gain"]

    drawn = replicates(read, groups, resamples, seed, scorer)["gain"]
    found = Difference.of(name, reader, gain(read), drawn, by_fold(read, gain), read)
    # Resampling finds no variance when a few patients all fall the same way. McNemar's test does, for the fewest
    # discordant patients that give this gain.
    mcnemar = ratio(abs(found.value), len(np.unique(groups[read.cases[read.labels == label]])))
    return replace(found, testing=float(np.maximum(found.testing, mcnemar / 2)))


def against_readers(pooled: dict[str, Pooled], cases: Cases, resamples: int, seed: int) -> dict[str, ReaderScores]:
    """On the first repeat. A call that the target's tree does not list counts as not read."""
    found = {}
    leaves, focus = len(cases.tree.leaves), cases.focus_label
    for column in cases.frame.filter(like=READER) if pooled and not cases.findings else ():
        reader = column.removeprefix(READER)
        # A leaf that no case has is still a call, and a wrong one.
        position = dict.fromkeys(cases.description.targets[cases.target].tree.leaves, leaves)
        position |= {leaf: index for index, leaf in enumerate(cases.tree.leaves)}
        calls = cases.frame[column].map(position).fillna(-1).to_numpy(int)
        read = {name: each.where((each.repeat == 0) & (calls[each.cases] >= 0)) for name, each in pooled.items()}
        some = next(iter(read.values()))
        if not len(some.cases):
            continue
        called = {reader: calls[some.cases]} | {name: each.called for name, each in read.items()}
        own = unresampled(some, partial(_matched, label=focus, called=calls == focus))
        scores = {
            name: call_scores(confusion(some.labels, each, leaves + 1, some.weights)) for name, each in called.items()
        }
        gains = [
            sensitivity_gain(name, reader, each, calls == focus, focus, cases.groups, resamples, seed)
            for name, each in read.items()
        ]
        found[reader] = ReaderScores.of(
            {"sensitivity": own["reader"], "specificity": own["specificity"]},
            cases=len(some.cases),
            scores={name: CallScores.of(each) for name, each in scores.items()},
            leaf=cases.focus,
            tests=judge(gains),
        )
    return found
