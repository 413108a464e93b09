"""What a user waits for, in a project where `rsna` has been run as far as its scores. `make bench` includes it."""

import pandas as pd
import pydicom

from benchmarks.study import Cost, Project, Record

_PREDICT = "import cxrfusion; cxrfusion.predict('data/models/stack', 'data/1.csv', 'data/1')"


def _new_patients(project: Project, name: str, count: int) -> pd.DataFrame:
    """Real films, each with a few pixels changed, so that no cache knows them."""
    raw = project.layout.raw / "rsna"
    rows = pd.read_csv(raw / "class_info.csv").drop_duplicates().sample(count, replace=True, random_state=0)
    files = {path.stem: path for path in (raw / "dicom").rglob("*.dcm")}
    (project.layout.data / name).mkdir()
    for number, patient in enumerate(rows["patientId"]):
        dataset = pydicom.dcmread(files[patient])
        pixels = dataset.pixel_array
        pixels[400:408, number % 500 + 250] ^= 255
        dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
        dataset.save_as(project.layout.data / name / f"new{number}.dcm")
    rows["patientId"] = [f"new{number}" for number in range(count)]
    rows[["patientId"]].to_csv(project.layout.data / f"{name}.csv", index=False)
    return rows


def _add_patients(project: Project) -> None:
    raw = project.layout.raw / "rsna"
    source, rows = raw.resolve(), _new_patients(project, "more", 5)
    raw.unlink()
    (raw / "dicom").mkdir(parents=True)
    (raw / "dicom/old").symlink_to(source / "dicom")
    (project.layout.data / "more").rename(raw / "dicom/new")
    pd.concat([pd.read_csv(source / "class_info.csv"), rows]).to_csv(raw / "class_info.csv", index=False)


def time_interfaces(project: Project, so_far: Cost, record: Record) -> None:
    def note(title: str, cost: Cost) -> None:
        record[title] = {"seconds": cost.seconds, "peak_mb": cost.megabytes, "stages": cost.stages}

    note("dvc repro, cold", so_far + project.run("dvc", "repro"))
    note("dvc repro, nothing changed", project.run("dvc", "repro"))
    note("--help", project.run("cxrfusion", "--help"))
    note("check", project.run("cxrfusion", "check", "rsna"))
    for count in (1, 1000):
        _new_patients(project, str(count), count)
        files = ("--table", f"data/{count}.csv", "--images", f"data/{count}", "--out", "data/out.csv")
        for model in ("stack", "logistic"):
            note(f"predict, {model}, {count}", project.run("cxrfusion", "predict", f"data/models/{model}", *files))
    note("predict from Python, stack, 1", project.run("python", "-c", _PREDICT))
    note("dvc repro, after stack.trees", project.set(stack={"trees": 50}).run("dvc", "repro"))
    _add_patients(project)
    note("ingest to features, 1% more films", project.run("dvc", "repro", "features"))
