"""Networks as a paper would name them."""

import re

from cxrfusion.features.extractor import TRANSFORMERS

_FAMILIES = {
    r"resnet(\d+)": r"ResNet-\1",
    r"densenet(\d+)": r"DenseNet-\1",
    r"vgg(\d+)": r"VGG-\1",
    r"(?:tf_)?efficientnet_b(\d)": r"EfficientNet-B\1",
    r"vit_(\w+)_patch14_dinov2": r"DINOv2-\1",
    "resnet_like": "ResNet-like",
    "vgg_like": "VGG-like",
}


def network_words(name: str) -> str:
    """A network as a paper would name it. One of another family keeps its identifier."""
    architecture, _, source = name.partition("@")
    for pattern, words in _FAMILIES.items():
        if found := re.fullmatch(rf"{pattern}(\.\w+)?", architecture):
            return found.expand(words)
    return source if architecture == TRANSFORMERS else architecture


def trunk_words(backbone: str, size: int, fine_tuned: bool = False, block_epochs: int = 0) -> str:
    if block_epochs and not fine_tuned:
        return f"{network_words(backbone)} at {size} px (its last block fine-tuned where that lowered validation loss)"
    return f"a {'fine-tuned' if fine_tuned else 'frozen'} {network_words(backbone)} at {size} px"
