"""Writes tests/fixtures/NAME.zip: tiny demo models, a few simulated patients, and their predictions.

Arguments: NAME and the approaches. Run it once for a new format or approach; an archive is never written again.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from projects import DEFAULTS, Project

from cxrfusion import predict
from cxrfusion.features.embed import frozen


def in_full_precision():
    """So that processors with and without bfloat16 agree."""
    frozen.cache_clear()
    return mock.patch("torch.cpu._is_avx512_bf16_supported", return_value=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, in_full_precision():
        changes = {
            "split": {"holdout": 0.3},
            "approaches": sys.argv[2:],
            "stack": {"members": DEFAULTS.sections["stack"]["members"][:1], "size": 56},
            "risk": {"backbone": "vgg11"},
            "joint": {"alone": False},
            "ensemble": {"features": ["sift", "gist", "lbp", "hog", "glcm", "radiomics", "densenet"]},
        }
        project = Project.new(Path(scratch, "project"), simulate={"patients": 120}, **changes).run(last="train")
        folder = shutil.copytree(project.root / "data/models", Path(scratch, "fixture/models")).parent
        chosen = project.predictions(sys.argv[2]).head(6)
        with project.raw_table() as table:
            table[table["patient_id"].isin(chosen["patient"])].to_csv(folder / "table.csv", index=False)
        (folder / "films").mkdir()
        for number, film in enumerate(chosen["film"]):
            shutil.copy(project.root / "data/raw/demo/dicom" / film, folder / "films" / str(number))
        for model in (folder / "models").iterdir():
            predict(model, folder / "table.csv", folder / "films").rows.to_csv(
                folder / f"{model.name}.csv", index=False
            )
        shutil.make_archive(str(Path(__file__).parent / "fixtures" / sys.argv[1]), "zip", folder)
