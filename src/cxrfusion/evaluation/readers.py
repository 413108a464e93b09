"""People's own calls, scored beside the models on the cases that they read."""

from typing import Any

import numpy as np

from cxrfusion.cohort.cases import READER, Cases
from cxrfusion.evaluation.comparison import judge, mcnemar
from cxrfusion.evaluation.metrics import call_scores, confusion, explained
from cxrfusion.evaluation.pooled import Pooled


def against_readers(pooled: dict[str, Pooled], cases: Cases) -> dict[str, Any]:
    """On the first repeat. A call that the target's tree does not list counts as not read."""
    found = {}
    leaves = len(cases.tree.leaves)
    for column in cases.frame.filter(like=READER) if pooled else ():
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
        # McNemar's test needs independent cases, so it takes one from each group.
        one_each = np.unique(cases.groups[some.cases], return_index=True)[1]
        right = {name: (each == some.labels)[one_each] for name, each in called.items()}
        tests = [
            {
                "first": name,
                "second": reader,
                "difference": right[name].mean() - right[reader].mean(),
                "p": mcnemar(right[name], right[reader]),
            }
            for name in read
        ]
        found[reader] = {
            "cases": len(some.cases),
            "scores": {
                name: explained(
                    {key: float(value) for key, value in call_scores(confusion(some.labels, each, leaves + 1)).items()}
                )
                for name, each in called.items()
            },
            "mcnemar": judge(tests),
        }
    return found
