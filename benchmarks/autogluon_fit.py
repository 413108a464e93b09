"""Fits AutoGluon, in its own environment. Arguments: the folder of CSV files, a timm backbone, and seconds to train.

Its defaults suit a GPU. These settings let a small network get through its whole learning-rate schedule on a CPU.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import timm
import torch
from autogluon.multimodal import MultiModalPredictor

BATCH, SIZE = 32, 160
folder, backbone, seconds = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3])
train, validation, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "validation", "test"))


def epochs_that_fit() -> int:
    network, films = timm.create_model(backbone), torch.rand(BATCH, 3, SIZE, SIZE)
    for _ in range(3):
        start = time.perf_counter()
        network(films).sum().backward()
    each = (time.perf_counter() - start) / BATCH * (len(train) + len(validation) / 3)
    return max(1, round(seconds / each / 1.15))  # loading and augmenting take their share


epochs = epochs_that_fit()
predictor = MultiModalPredictor("label", "multiclass", eval_metric="log_loss", path=str(folder / backbone))
predictor.fit(
    train,
    tuning_data=validation,
    time_limit=round(seconds),
    column_types={"film": "image_path"},
    hyperparameters={
        "model.timm_image.checkpoint_name": backbone,
        "model.timm_image.image_size": SIZE,
        "optim.lr": 1e-3,
        "optim.max_epochs": epochs,
        "optim.val_check_interval": 1.0,
        "env.batch_size": BATCH,
        "env.per_gpu_batch_size": BATCH,
        "env.num_workers": 0,
        "env.num_workers_inference": 0,
    },
)
found = {
    "epochs_planned": epochs,
    "probabilities": predictor.predict_proba(test)[sorted(train["label"].unique())].to_numpy().tolist(),
}
(folder / "autogluon.json").write_text(json.dumps(found))
