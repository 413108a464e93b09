"""Reading, enhancing and describing films."""

from pathlib import Path

import numpy as np
import pydicom
import timm
import torch
from pydicom.pixels import apply_modality_lut, apply_voi_lut
from skimage import exposure, feature, img_as_ubyte, restoration, transform
from torch.nn import functional

from cxrfusion.features.radiomics import radiomics
from cxrfusion.pipeline.parameters import Images
from cxrfusion.prepare.crop import chest_box
from cxrfusion.prepare.lungs import lung_mask


def read(path: Path, settings: Images) -> tuple[np.ndarray, np.ndarray, pydicom.Dataset]:
    """The film enhanced in the paper's order, and the film only cropped. No library has the crop, so it is ours."""
    dataset = pydicom.dcmread(path)
    film = apply_voi_lut(apply_modality_lut(dataset.pixel_array, dataset), dataset).astype(np.float32)
    film = exposure.rescale_intensity(
        -film if dataset.PhotometricInterpretation == "MONOCHROME1" else film, out_range=(0, 1)
    )
    film = film[chest_box(img_as_ubyte(film))].astype(np.float32)
    grey = exposure.adjust_gamma(film, 1 / settings.gamma)
    grey = np.clip(grey.mean() + settings.contrast * (grey - grey.mean()), 0, 1)
    grey = restoration.denoise_tv_chambolle(grey, weight=settings.denoise)
    del dataset.PixelData
    return resized(grey.clip(0, 1), settings.size), resized(film, settings.size), dataset


def resized(film: np.ndarray, size: int) -> np.ndarray:
    return img_as_ubyte(transform.resize(film, (size, size)))


def descriptors(film: np.ndarray, size: int) -> np.ndarray:
    """LBP, HOG, GLCM and radiomics. No library that installs has the last, or the lung contour, so they are ours."""
    small = resized(exposure.equalize_hist(film), size)
    patterns = [
        np.histogram(cell, 10, (0, 10), density=True)[0]
        for radius in (1, 2)
        for band in np.array_split(feature.local_binary_pattern(small, 8, radius, "uniform"), 4)
        for cell in np.array_split(band, 4, axis=1)
    ]
    matrix = feature.graycomatrix(small // 8, [1, 2, 4], np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True)
    haralick = [
        feature.graycoprops(matrix, name).ravel()
        for name in ("contrast", "dissimilarity", "homogeneity", "energy", "correlation")
    ]
    gradients = feature.hog(small, 9, (size // 6,) * 2, (2, 2))
    return np.concatenate([*patterns, gradients, *haralick, radiomics(small, lung_mask(small))]).astype(np.float32)


def _zones(network: torch.nn.Module, batch: torch.Tensor) -> torch.Tensor:
    parts = []
    for layer in network(batch):
        every = max(layer.shape[1] // 64, 1)
        parts += [
            layer.mean((2, 3)),
            layer.std((2, 3)),
            functional.adaptive_avg_pool2d(layer[:, ::every], 4).flatten(1),
        ]
    return torch.cat(parts, 1)


@torch.inference_mode()
def embed(name: str, films: np.ndarray, size: int, output: str = "pooled") -> np.ndarray:
    name, transformer = name.partition("@")[0], name.startswith("vit")
    options: dict = {"img_size": size} if transformer else {}
    if output == "zones":
        options |= {"features_only": True, "out_indices": (5, 7, 9, 11) if transformer else (-3, -2, -1)}
    network = timm.create_model(name, pretrained=True, num_classes=0, **options).eval()
    mean, std = (
        torch.tensor(each)[:, None, None] for each in (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    )
    found = []
    for part in torch.from_numpy(films).split(32):
        batch = (functional.interpolate(part[:, None] / 255, size, mode="bilinear", antialias=True) - mean) / std
        if output == "fc6":
            found.append(network.pre_logits.fc1(network.forward_features(batch)).relu().flatten(1))
        else:
            found.append(_zones(network, batch) if output == "zones" else network(batch))
    return torch.cat(found).numpy()
