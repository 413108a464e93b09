"""Each approach on one fold. All give probabilities for every case, of which the caller keeps the test fold's."""

from dataclasses import dataclass

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.feature_selection import mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, RidgeClassifierCV
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from torch import nn, optim
from torchvision.transforms import v2
from xgboost import XGBClassifier

from benchmarks.plain.networks import dense, fit, predict
from benchmarks.plain.project import settings_of
from cxrfusion.approaches.risk.learner import sweep_sizes
from cxrfusion.cohort.tree import LabelTree
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.prepare.folds import Fold


@dataclass
class Work:
    parameters: Parameters
    tree: LabelTree
    fold: Fold
    labels: np.ndarray
    groups: np.ndarray
    features: dict[str, list[np.ndarray]]  # by approach
    table: np.ndarray  # with its holes
    scaled: np.ndarray
    components: np.ndarray
    synthetic: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # features, components and labels

    def standard(self, features: np.ndarray) -> np.ndarray:
        return StandardScaler().fit(features[self.fold.train]).transform(features).clip(-10, 10)

    def parts(self, inputs: np.ndarray, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        rows = (each[labels[each] >= 0] for each in (self.fold.train, self.fold.validation))
        return [(inputs[each], labels[each]) for each in rows]


def hierarchical(work: Work) -> np.ndarray:
    settings, (film,), count = (
        settings_of("hierarchical", work.parameters),
        work.features["hierarchical"],
        len(work.labels),
    )
    settings = settings.model_copy(update={"patience": settings.patience_with_table}) if work.table.size else settings
    more = work.synthetic or (film[:0], work.components[:0], work.labels[:0])
    inputs = np.hstack([work.standard(np.vstack([film, more[0]])), np.vstack([work.components, more[1]])])
    conditionals = []
    for decision in work.tree.decisions:
        (real, labels), validation = work.parts(inputs, decision.branch_of_leaf[work.labels])
        added = decision.branch_of_leaf[more[2]]
        train = np.vstack([real, inputs[count:][added >= 0]]), np.r_[labels, added[added >= 0]]
        head = nn.Sequential(nn.Dropout(settings.dropout), dense(inputs.shape[1], settings.hidden, labels.max() + 1))
        conditionals.append(predict(fit(head, train, validation, settings, balanced=True), inputs[:count]))
    return work.tree.leaf_probabilities(conditionals)


def risk(work: Work) -> np.ndarray:
    settings, train = settings_of("risk", work.parameters), work.fold.train
    matrix = np.hstack([np.nan_to_num(work.table, nan=-1), *work.features["risk"]])
    matrix = matrix[:, np.ptp(matrix[train], axis=0) > 0]

    def ranking(rows: np.ndarray) -> np.ndarray:
        return np.argsort(-mutual_info_classif(matrix[rows], work.labels[rows], random_state=0))

    def stumps(rows: np.ndarray, columns: np.ndarray) -> XGBClassifier:
        model = XGBClassifier(n_estimators=settings.trees, max_depth=settings.depth, max_bin=settings.bins)
        model.set_params(subsample=settings.subsample, learning_rate=settings.learning_rate)
        return model.fit(*RandomOverSampler(random_state=0).fit_resample(matrix[rows][:, columns], work.labels[rows]))

    sizes = sweep_sizes(matrix.shape[1], settings.step)
    given = np.zeros((len(sizes), len(train), len(work.tree.leaves)))
    for inner, held in StratifiedGroupKFold(settings.inner_folds).split(train, work.labels[train], work.groups[train]):
        order = ranking(train[inner])
        for index, size in enumerate(sizes):
            given[index, held] = stumps(train[inner], order[:size]).predict_proba(matrix[train[held]][:, order[:size]])
    truth = np.eye(given.shape[2])[work.labels[train]]
    columns = ranking(train)[: sizes[np.argmax([roc_auc_score(truth, each) for each in given])]]
    return stumps(train, columns).predict_proba(matrix[:, columns])


def cascade(work: Work) -> np.ndarray:
    settings, films = (
        settings_of("cascade", work.parameters),
        work.features["cascade"][0][:, None] / np.float32(255) * 4 - 2,
    )
    most = settings.augmentation
    moves = v2.RandomAffine(
        most.rotation, (most.shift,) * 2, (1 - most.zoom, 1 + most.zoom), None, v2.InterpolationMode.BILINEAR
    )
    conditionals = []
    for decision in work.tree.decisions:
        (real, labels), validation = work.parts(films, decision.branch_of_leaf[work.labels])
        flat, labels = SMOTE(k_neighbors=settings.neighbours).fit_resample(real.reshape(len(real), -1), labels)
        width = settings.filters * (settings.size // settings.pool) ** 2
        network = nn.Sequential(
            *(nn.Conv2d(1, settings.filters, 3, padding=1), nn.ReLU(), nn.MaxPool2d(settings.pool), nn.Flatten()),
            dense(width, *settings.layers, labels.max() + 1),
        )
        train, transform = (flat.reshape(-1, *real.shape[1:]), labels), v2.Compose([moves, v2.RandomHorizontalFlip()])
        conditionals.append(predict(fit(network, train, validation, settings, True, transform=transform), films))
    return work.tree.leaf_probabilities(conditionals)


def joint(work: Work) -> np.ndarray:
    """With the film's and the table's own networks, which the paper compares it with."""
    settings, leaves, views = settings_of("joint", work.parameters), len(work.tree.leaves), work.features["joint"]
    film = np.stack([work.standard(each) for each in views], 1)
    both = np.dstack([film, np.repeat(work.scaled[:, None], len(views), 1)])

    def learn(network: nn.Module, inputs: np.ndarray, method: type = optim.Adam) -> np.ndarray:
        train, (held, labels) = work.parts(inputs, work.labels)
        view = v2.Lambda(lambda each: each[np.random.randint(len(each))])
        return predict(fit(network, train, (held[:, 0], labels), settings, False, method, view), inputs[:, 0])

    alone, width = learn(dense(film.shape[2], *settings.film_layers, leaves), film), both.shape[2]
    if not work.table.size:
        return alone
    fused = learn(dense(width, width, width // 2, leaves, dropout=settings.dropout), both, optim.Adamax)
    settings = settings.model_copy(update={"epochs": settings.clinical_epochs})
    widths = np.repeat(settings.clinical_blocks, 2).tolist()
    learn(dense(work.scaled.shape[1], *widths, leaves, dropout=settings.dropout, every=2), work.scaled[:, None])
    return fused


def ensemble(work: Work) -> np.ndarray:
    settings, inputs = settings_of("ensemble", work.parameters), work.standard(np.hstack(work.features["ensemble"]))
    train, validation = work.parts(inputs, work.labels)
    network = dense(inputs.shape[1], *settings.layers, len(work.tree.leaves))
    return predict(fit(network, train, validation, settings), inputs)


def stack(work: Work) -> np.ndarray:
    settings, known = settings_of("stack", work.parameters), work.fold.known
    members = [
        (make_pipeline(StandardScaler(), RidgeClassifier(settings.film_penalty * each.shape[1])), each)
        for each in work.features["stack"]
    ]
    if work.table.size:
        ridge = RidgeClassifierCV(np.array(settings.table_penalties) * work.table.shape[1])
        linear = make_pipeline(
            QuantileTransformer(n_quantiles=50, output_distribution="normal"), SimpleImputer(), ridge
        )
        trees = XGBClassifier(
            n_estimators=settings.trees, max_depth=settings.depth, learning_rate=settings.learning_rate
        )
        members += [(linear, work.table), (trees, work.table)]
    labels, inner, held_out, scores = work.labels[known], StratifiedGroupKFold(settings.inner_folds), [], []
    for model, inputs in members:
        method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
        held_out.append(
            cross_val_predict(model, inputs[known], labels, groups=work.groups[known], cv=inner, method=method)
        )
        scores.append(getattr(model.fit(inputs[known], labels), method)(inputs))
    return LogisticRegression().fit(np.column_stack(held_out), labels).predict_proba(np.column_stack(scores))


def logistic(work: Work) -> np.ndarray:
    inputs = np.hstack([work.standard(work.features["logistic"][0]), work.scaled])
    train, (held, labels) = work.parts(inputs, work.labels)
    fits = [LogisticRegression(C=c, max_iter=300).fit(*train) for c in settings_of("logistic", work.parameters).c]
    return min(fits, key=lambda each: log_loss(labels, each.predict_proba(held))).predict_proba(inputs)


APPROACHES = {each.__name__: each for each in (hierarchical, risk, cascade, joint, ensemble, stack, logistic)}
