"""A trunk's forward pass, as a share of this machine's matrix-multiply rate, beside torch.compile and ONNX Runtime.

`python -m benchmarks.inference` writes benchmarks/out/inference.json. It needs a C++ compiler, and
`pip install onnxruntime onnx`.
"""

import io
import time
import warnings
from collections.abc import Callable
from functools import partial

import onnxruntime
import timm
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.study import Record
from cxrfusion.features.embed import frozen
from cxrfusion.features.extractor import CPU_BATCH, Weights
from cxrfusion.features.weights import pin
from cxrfusion.pipeline.runtime import has_bfloat16, mixed_precision

SIZE = 224
TRUNKS = ("resnet18", "vgg16", "densenet121", "efficientnet_b0", "vit_small_patch14_dinov2")


def per_second(work: Callable[[], object]) -> float:
    work()
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < 2:
        work()
        calls += 1
    return calls / (time.perf_counter() - start)


def measure(name: str, peak: float) -> dict[str, float]:
    films, coloured = torch.rand(CPU_BATCH, 1, SIZE, SIZE), torch.rand(CPU_BATCH, 3, SIZE, SIZE)
    options: dict = {"img_size": SIZE} if name.startswith("vit") else {}
    stock = timm.create_model(name, **options, **({"mlp_ratio": 1 / 512} if name == "vgg16" else {})).eval()
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        stock(coloured)
    exported = io.BytesIO()
    torch.onnx.export(stock, (coloured,), exported, input_names=["films"], dynamo=False)
    session = onnxruntime.InferenceSession(exported.getvalue())
    rates = {
        "plain": per_second(partial(stock, coloured)),
        "onnx_runtime": per_second(partial(session.run, None, {"films": coloured.numpy()})),
    }
    ours = frozen(pin(name, Weights(pretrained=False)), SIZE, Weights(), "pooled")
    with mixed_precision():
        rates["ours"] = per_second(partial(ours, films))
        compiled, start = torch.compile(ours, options={"freezing": True}), time.perf_counter()
        compiled(films)
        compiling, rates["compiled"] = time.perf_counter() - start, per_second(partial(compiled, films))
    share = rates["ours"] * counter.get_total_flops() / peak
    return {f"{way}_films_per_s": CPU_BATCH * each for way, each in rates.items()} | {
        "ours_share_of_matmul_rate": share,
        "compiling_s": compiling,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    onnxruntime.disable_telemetry_events()
    record, matrix = Record("inference"), torch.rand(2048, 2048, dtype=torch.bfloat16 if has_bfloat16() else None)
    rate = 2 * len(matrix) ** 3 * per_second(lambda: matrix @ matrix)
    record["matrix multiply"] = {"gflops": rate / 1e9, "bfloat16": has_bfloat16()}
    for trunk in TRUNKS:
        record[trunk] = measure(trunk, rate)
