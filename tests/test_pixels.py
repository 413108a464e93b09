"""Every way of saving a film gives the picture of its plain twin."""

import io
import struct
import sys
import zlib

import gdcm
import numpy as np
import pydicom
import pytest
from exports import chest, dicom
from PIL import Image
from projects import SHARED, needs_shared
from pydicom import uid
from pydicom.encaps import encapsulate
from scipy.special import expit

from cxrfusion import InputError, read_film
from cxrfusion.cohort.films.pixels import decode

FILM = chest()
STORED = np.rint(FILM * 4095).astype(np.uint16)
BYTES = np.rint(FILM * 255).astype(np.uint8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "film"


def assert_is_the_film(path, tolerance=0.005):
    film = decode(path)[0]  # before the look, which would hide a wrong polarity
    assert film.dtype == np.float32 and film.shape == FILM.shape
    assert np.abs(film - FILM).max() < tolerance


@pytest.mark.parametrize("tags", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_is_inverted_once(path, tags):
    dicom(path, 4095 - STORED, photometric="MONOCHROME1", **tags)
    assert_is_the_film(path)


def test_signed_pixels_are_rescaled_before_the_window(path):
    dicom(
        path, STORED.astype(np.int16) - 2048, RescaleSlope=2, RescaleIntercept=5096, WindowCenter=5096, WindowWidth=8192
    )
    assert_is_the_film(path)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_stored_than_allocated(path, bits):
    dicom(path, np.rint(FILM * (2**bits - 1)).astype(np.uint16), bits)
    assert_is_the_film(path)


def test_the_first_usable_window_is_applied(path):
    dicom(path, WindowCenter=[100, 2048, 500], WindowWidth=[0, 2048, 1000])
    assert np.abs(read_film(path) - np.clip(2 * FILM - 0.5, 0, 1)).max() < 0.005


@pytest.mark.parametrize(("centre", "width"), [(2048, 0), (20000, 100), (32768, 65536), ("", "")])
def test_without_a_usable_window_the_real_range_is_used(path, centre, width):
    dicom(path, WindowCenter=centre, WindowWidth=width)
    assert_is_the_film(path)


def test_a_voi_lut_that_uses_less_than_its_declared_bits(path):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "OW", (np.linspace(0, 1, 4096) ** 2 * 1023).astype("<u2").tobytes())
    dicom(path, VOILUTSequence=[table])
    assert np.abs(read_film(path) - FILM**2).max() < 0.005


def test_padding_does_not_set_the_contrast(path):
    dataset = dicom(path, np.pad(STORED, 8, constant_values=60000), 16)
    dataset.add_new("PixelPaddingValue", "US", 60000)
    dataset.save_as(path)
    assert np.abs(read_film(path) - np.pad(FILM, 8)).max() < 0.005


def recoded(path, syntax):
    dicom(path)
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(path))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()


@pytest.mark.parametrize(
    "syntax", ["JPEGLosslessProcess14_1", "JPEGLSLossless", "JPEG2000Lossless", "RLELossless", "ImplicitVRLittleEndian"]
)
def test_lossless_transfer_syntaxes(path, syntax):
    recoded(path, syntax)
    assert pydicom.dcmread(path).file_meta.TransferSyntaxUID != uid.ExplicitVRLittleEndian
    assert_is_the_film(path)


def test_jpeg_baseline(path):
    dataset, encoded = dicom(path, BYTES, 8), io.BytesIO()
    Image.fromarray(BYTES).save(encoded, "JPEG", quality=100)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([encoded.getvalue()]), uid.JPEGBaseline8Bit
    dataset.save_as(path)
    assert_is_the_film(path, 0.02)


def test_no_preamble_and_no_file_meta(path):
    dataset = dicom(path)
    del dataset.file_meta
    dataset.preamble = None
    dataset.save_as(path, implicit_vr=True)
    assert b"DICM" not in path.read_bytes()[:132]
    assert_is_the_film(path)


def test_two_frames_give_the_first(path):
    dicom(path, np.stack([STORED, 4095 - STORED]))
    assert_is_the_film(path)


def test_rgb_dicom(path):
    dicom(path, np.stack([BYTES] * 3, axis=-1), 8, "RGB")
    assert_is_the_film(path)


@pytest.mark.parametrize("mode", ["L", "P", "LA", "RGB", "RGBA", "I;16"])
def test_every_png_mode_under_a_wrong_name(tmp_path, mode):
    picture = Image.fromarray(STORED * 16) if mode == "I;16" else Image.fromarray(BYTES).convert(mode)
    picture.save(tmp_path / "film.jpg", "PNG")
    assert_is_the_film(tmp_path / "film.jpg")


@pytest.mark.parametrize(("kind", "pixels"), [("TIFF", STORED * 16), ("TIFF", FILM), ("BMP", BYTES)])
def test_tiff_and_bmp(path, kind, pixels):
    Image.fromarray(pixels).save(path, kind)
    assert_is_the_film(path)


def test_a_saturated_marker_does_not_set_the_contrast(path):
    marked = STORED.copy()
    marked[2:8, 2:8] = 65535
    Image.fromarray(marked).save(path, "PNG")
    assert np.abs(read_film(path) - np.where(marked > 4095, 1, FILM)).max() < 0.01


@pytest.mark.parametrize("across", "LR")
@pytest.mark.parametrize("down", "FH")
@pytest.mark.parametrize("transposed", [False, True])
def test_patient_orientation(path, across, down, transposed):
    stored = STORED[:: -1 if down == "H" else 1, :: -1 if across == "R" else 1]
    stated = [down, across] if transposed else [across, down]
    dicom(path, np.ascontiguousarray(stored.T if transposed else stored), PatientOrientation=stated)
    assert np.abs(decode(path)[0] - FILM).max() < 0.005


def test_a_sigmoid_window_and_an_empty_rescale(path):
    dicom(path, WindowCenter=2000, WindowWidth=3000, VOILUTFunction="SIGMOID", RescaleSlope="", RescaleIntercept="")
    assert np.abs(read_film(path) - expit(4 * (STORED - 2000.0) / 3000)).max() < 0.005


@pytest.mark.parametrize("kind", ["<u2", "u1"])
def test_a_long_voi_lut_of_eight_bits(path, kind):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 8])
    table.add_new("LUTData", "OW", np.rint(np.linspace(0, 255, 4096)).astype(kind).tobytes())
    dicom(path, VOILUTSequence=[table])
    assert_is_the_film(path)


@pytest.mark.parametrize(
    "shutter",
    [
        {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [9, 5, 9, 100, 104, 100, 104, 5]},
        {"ShutterShape": "RECTANGULAR", "ShutterUpperHorizontalEdge": 9, "ShutterLowerHorizontalEdge": 104}
        | {"ShutterLeftVerticalEdge": 5, "ShutterRightVerticalEdge": 100},
    ],
)
def test_what_a_shutter_hides_is_black_and_does_not_set_the_contrast(path, shutter):
    dicom(path, np.pad(STORED, ((8, 8), (4, 4)), constant_values=6000), 16, **shutter)
    assert np.abs(read_film(path) - np.pad(FILM, ((8, 8), (4, 4)))).max() < 0.005


def test_a_circular_shutter(path):
    dicom(path, ShutterShape="CIRCULAR", CenterOfCircularShutter=[40, 48], RadiusOfCircularShutter=44)
    film = read_film(path)
    assert film[82, 47] > 0 and not film[84:].any()


def test_twelve_bit_jpeg_names_the_decoder_that_it_needs(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "libjpeg", None)
    dataset = dicom(path)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([b"\xff\xd8"]), uid.JPEGExtended12Bit
    dataset.save_as(path)
    with pytest.raises(InputError, match="pylibjpeg-libjpeg"):
        read_film(path)


def test_a_jpeg_ls_film_whose_header_exceeds_its_stream_is_refused(path):
    recoded(path, "JPEGLSLossless")
    dataset = pydicom.dcmread(path)
    dataset.Rows = 200
    dataset.save_as(path)
    with pytest.raises(InputError, match="different sizes"):
        read_film(path)


def test_exif_rotation(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(BYTES)).save(path, "JPEG", quality=100, exif=exif)
    assert_is_the_film(path, 0.02)


def test_an_oversized_film_is_refused_from_its_header(path):
    dicom(path, Rows=60000, Columns=60000)
    with pytest.raises(InputError, match="size limit"):
        read_film(path)
    Image.fromarray(BYTES).save(path, "PNG")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 90000, 90000) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match="size limit"):
        read_film(path)


@needs_shared
def test_the_published_monochrome1_sample_has_a_bright_spine():
    film = read_film(SHARED / "codecs/RG1_J2KI.dcm")
    band = film[len(film) // 3 : len(film) // 2]
    width = band.shape[1]
    assert band[:, width * 9 // 20 : width * 11 // 20].mean() > band[:, width // 5 : width // 3].mean() + 0.1
    assert read_film(SHARED / "codecs/RG2_JPLL.dcm").shape[0] == 2140
