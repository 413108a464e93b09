"""Work on a film is done once, and large cohorts take the bounded paths."""

import os
from collections import Counter
from functools import partial

import cv2
import numpy as np
import pydicom
import pytest
from exports import chest

from cxrfusion.cohort.films import decoding, duplicates
from cxrfusion.features import embed
from cxrfusion.pipeline import cache
from cxrfusion.pipeline.rows import RowFile, row_writer
from cxrfusion.pipeline.workers import spread
from cxrfusion.prepare import films, images


@pytest.fixture
def done(monkeypatch):
    """How many films were decoded, enhanced and embedded."""
    counts = Counter()

    def counted(name, real, *arguments):
        counts[name] += len(arguments[1]) if name == "embed" else 1
        return real(*arguments)

    for module, name in ((decoding, "decode"), (images, "enhance"), (embed, "embed")):
        monkeypatch.setattr(module, name, partial(counted, name, getattr(module, name)))
    return counts


def test_new_folds_a_new_target_or_more_films_repeat_no_work(project, done):
    def run():
        project.run(last="features", skip=("simulate", "explore", "audit", "samples", "ctgan", "cgan"))

    project.set(approaches=["logistic"], split={"folds": 3}, target="death")
    run()
    assert max(done.values(), default=0) <= 2  # a patient whose diagnosis is unlisted has a survival
    done.clear()

    raw, known = project.root / "data/raw/demo", project.predictions("logistic").iloc[0]
    dataset = pydicom.dcmread(raw / "dicom" / known["film"])
    dataset.set_pixel_data(np.uint16(chest(7) * 4095), "MONOCHROME2", 12)
    dataset.PatientID = "new"
    dataset.save_as(raw / "dicom/a_first.dcm")
    with project.raw_table() as table:
        table.loc[len(table)] = table[table["patient_id"] == known["patient"]].iloc[0].replace(known["patient"], "new")
    project.set(target=None)
    run()
    assert done == {"decode": 1, "enhance": 1, "embed": 1}


def test_a_replaced_file_is_decoded_again_and_a_damaged_cache_is_mended(tmp_path):
    def pixels():
        return next(decoding.working_copies([tmp_path / "film.png"], 512, tmp_path / "cache")).pixels

    for seed in (0, 1):
        cv2.imwrite(str(tmp_path / "film.png"), film := np.uint8(chest(seed, 256) * 255))
        np.testing.assert_array_equal(pixels(), film)
    entries = list(tmp_path.glob("cache/*/*"))
    for damage in (lambda whole: whole[:-9], lambda whole: whole[:-9000] + bytes(9000), lambda _: b""):
        for entry in entries:
            entry.write_bytes(damage(entry.read_bytes()))
        assert len(entries) == 2 and (pixels() == film).all()


def test_a_full_cache_loses_its_oldest_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 20_000)
    for age, name in enumerate("abc"):
        list(cache.remembered(tmp_path, "recipe", 1, lambda _, name=name: name, lambda _: [np.zeros(1000)]))
        os.utime(next(tmp_path.glob(f"*/{name}")), (age, age))
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["b", "c"]


def test_rows_on_disk_are_an_ordinary_array(tmp_path, monkeypatch):
    stack = np.uint8([chest(seed) * 255 for seed in range(5)])
    with row_writer(tmp_path / "rows.npy", 5) as write:
        for row in stack:
            write(row)
    np.testing.assert_array_equal(np.load(tmp_path / "rows.npy"), stack)
    on_disk, expected = films.Films.of(RowFile.open(tmp_path / "rows.npy")), films.Films.of(stack).at(32)
    monkeypatch.setattr(films, "_MOST_IN_MEMORY", 2000)
    assert isinstance(mapped := on_disk.at(32), np.memmap) and (mapped == expected).all()


@pytest.mark.slow
def test_the_bounded_search_finds_the_duplicates_that_the_full_one_does(monkeypatch):
    originals = [np.uint8(chest(seed, 128) * 255) for seed in range(400)]
    stack = originals + [cv2.resize(each[1:, :-1], (100, 100)) for each in originals[:40]]
    prints = np.stack([duplicates.fingerprint(each) for each in stack])

    def groups():
        pairs = duplicates.similar_pairs(prints, np.arange(440), stack.__getitem__, 0.8)
        return duplicates.join_patients(np.arange(440), pairs)

    full = groups()
    monkeypatch.setattr(duplicates, "_LEAF", 8)
    assert max(map(len, duplicates._neighbourhoods(prints))) <= 8
    for found in (full, groups()):
        assert (found[:40] == found[400:]).all() and len(set(found)) > 390


def threads(_):
    import threadpoolctl
    import torch

    return max(
        torch.get_num_threads(), cv2.getNumThreads(), *(each["num_threads"] for each in threadpoolctl.threadpool_info())
    )


@pytest.mark.slow
def test_workers_and_their_libraries_use_each_core_once(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    assert list(spread(threads, range(4), "")) == [1] * 4
