"""The look at the pixels puts negatives and turned films right, and refuses what is no frontal chest."""

import re
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np
import pytest
from exports import chest, ingested
from projects import SHARED, needs_shared
from skimage import data

from benchmarks.look import measure
from cxrfusion import read_film
from cxrfusion.cohort.films.views import view_named
from cxrfusion.cohort.looked import looked
from cxrfusion.cohort.simulate.chest import lateral_film
from cxrfusion.pipeline.layout import Layout
from cxrfusion.report.blocks import Document, Text
from cxrfusion.report.page import write_page
from cxrfusion.report.sections import quality


def cohort(folder, pictures, **keys):
    (folder / "films").mkdir(exist_ok=True)
    for name, picture in pictures.items():
        cv2.imwrite(str(folder / "films" / f"{name}.png"), np.rint(picture * 255).astype(np.uint8))
    rows = "".join(f"{name},{['ill', 'well'][number % 2]}\n" for number, name in enumerate(pictures))
    return ingested(folder, "id,finding\n" + rows, images="films", film="id", **keys)


def test_every_pose_is_undone_and_counted_but_a_mirror_image_is_kept(tmp_path):
    films = {f"f{number}": chest(number)[:, 4:-4] for number in range(8)} | {"mirrored": chest(9)[:, ::-1]}
    posed = {name: np.rot90(1 - film if at & 4 else film, at) for at, (name, film) in enumerate(films.items())}
    found = cohort(tmp_path, posed)
    assert found.flow.put_right == {"negative": 4, "turned": 6}
    for name, film in films.items():
        assert np.abs(found.assembly.archive.pixels(f"{name}.png") / 255 - film).max() < 0.02
        assert np.abs(read_film(tmp_path / "films" / f"{name}.png") - film).max() < 0.02
    assert looked(found.assembly.archive)["film"].tolist() == [f"f{number}.png" for number in range(1, 8)]


def test_other_pictures_are_left_out_unless_they_are_trusted(tmp_path):
    side = lateral_film(128, np.random.default_rng(0))
    pictures = {"a": chest(0), "b": chest(1), "side": side, "page": data.page() / 255, "photo": data.camera() / 255}
    assert cohort(tmp_path, pictures).flow.excluded == {
        "row: no frontal chest film, by its pixels": 2,
        "row: lateral view, by its pixels": 1,
    }
    assert len(cohort(tmp_path, pictures, trusted_films=["p*"]).cases) == 4


def test_the_report_shows_each_film_that_was_changed_or_left_out(tmp_path):
    pictures = {"a": chest(0), "b": chest(1), "<i>": 1 - chest(2), "page": data.page() / 255}
    cohort(tmp_path, pictures).save(layout := Layout(tmp_path))
    with mock.patch.object(quality, "drawn", return_value=[Text("the samples")]):
        write_page(Document.of("", False, {"Films": quality.films(SimpleNamespace(layout=layout))}), tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert re.findall("<figcaption>(.*?)<", page) == ["page.png", "&lt;i&gt;.png"]
    assert "Put right: negative (1)" in page and page.count("data:image/jpeg") == 2


@pytest.mark.parametrize("word", ["LATERAAL", "Perfil", "боковая", "胸部侧位", "latéral", "측면", "Thorax_seitl."])
def test_a_lateral_in_any_language(word):
    assert view_named(word) == "lateral view" and view_named(f"PA + {word}") == "unknown"


@pytest.mark.slow
@needs_shared
def test_real_films():
    found = measure(SHARED, "cohen")
    assert found["planted_undone"] >= 0.99 and found["laterals_caught"] >= 0.9
    assert len(found["changed_or_left_out"]) <= 0.005 * found["films"]
