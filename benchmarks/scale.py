"""Time and memory at 4,500 and 45,000 simulated films. `python -m benchmarks.scale` writes benchmarks/out/scale.json.

It needs 25 GB of disk while it runs.
"""

from benchmarks.study import Record, study

if __name__ == "__main__":
    record = Record("scale")
    for patients in (4500, 45000):
        simulate = {"patients": patients, "film_size": 128}
        with study(simulate=simulate, approaches=["logistic"], modalities=["image"]) as project:
            project.stages("plan", "simulate")
            for stage in ("ingest", "split", "images", "features@logistic", "train@logistic"):
                cost = project.stages(stage)
                record[f"{patients}: {stage}"] = {"seconds": cost.seconds, "peak_mb": cost.megabytes}
