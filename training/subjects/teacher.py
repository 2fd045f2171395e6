"""Model-labelled objects for photos that have none: DETR finds boxes, and SAM outlines them."""

import re
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional as F
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig, Sam2Config, Sam2Model

from figureground.models.backbone import PIXEL_MEAN, PIXEL_STD
from training.device import DEVICE
from training.subjects.sources import IGNORED_LABEL

DETECTOR = {
    "repo_id": "facebook/detr-resnet-50",
    "revision": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}
SEGMENTER = {
    "repo_id": "facebook/sam2.1-hiera-tiny",
    "revision": "de431c4043854a71d8101e17995dfe596bf101a5",
}
#: A detection between these probabilities is ignored by the losses.
_MIN_PROBABILITY, _CONFIDENT_PROBABILITY = 0.5, 0.85
#: Half of SAM's own input side costs a fifth of the time, and is finer than the head's output.
_SAM_SIDE = 512
#: DETR's ResNet is stored under timm's names, and timm would need torchvision.
_RENAMED_KEYS = {
    r"model\.conv1\.": "model.embedder.embedder.convolution.",
    r"model\.bn1\.": "model.embedder.embedder.normalization.",
    r"model\.layer(\d)\.": lambda match: f"model.encoder.stages.{int(match[1]) - 1}.layers.",
    r"\.conv(\d)\.": lambda match: f".layer.{int(match[1]) - 1}.convolution.",
    r"\.bn(\d)\.": lambda match: f".layer.{int(match[1]) - 1}.normalization.",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
}


def label_photos(photos: list[Path], output_directory: Path) -> None:
    """Write ``ID.png`` for each photo that lacks one: 0, an object's number, or IGNORED_LABEL."""
    output_directory.mkdir(parents=True, exist_ok=True)
    pending = [path for path in photos if not (output_directory / f"{path.stem}.png").exists()]
    if not pending:
        return
    detector, segmenter = _load_detector().to(DEVICE), _load_segmenter().to(DEVICE)
    for path in pending:
        with torch.inference_mode():
            labels = _label_photo(Image.open(path).convert("RGB"), detector, segmenter)
        partial_path = output_directory / f"{path.stem}.partial"
        Image.fromarray(labels).save(partial_path, "PNG")
        partial_path.replace(partial_path.with_suffix(".png"))


def _label_photo(
    photo: Image.Image, detector: DetrForObjectDetection, segmenter: Sam2Model
) -> np.ndarray:
    scale = (512 * 384 / photo.width / photo.height) ** 0.5
    detections = detector(
        _preprocess_photo(photo, [round(side * scale / 64) * 64 for side in photo.size])
    )
    probability = 1 - detections.logits[0].softmax(-1)[:, -1]
    centres, sizes = detections.pred_boxes[0].split(2, dim=1)
    is_kept = (probability > _MIN_PROBABILITY) & (sizes.prod(1) > 0.004)
    probability, labels = probability[is_kept].cpu().numpy(), np.zeros(photo.size[::-1], np.uint8)
    is_confident = probability > _CONFIDENT_PROBABILITY
    if is_confident.sum() < 2:  # a single object adds nothing to the subject's mask
        return labels
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], 1)[is_kept] * _SAM_SIDE
    pixels = _preprocess_photo(photo, (_SAM_SIDE, _SAM_SIDE))
    logits = segmenter(pixels, input_boxes=boxes[None], multimask_output=False).pred_masks[0]
    masks = F.interpolate(logits, labels.shape, mode="bilinear")[:, 0] > 0
    intersections = (masks.flatten(1).float() @ masks.flatten(1).float().T).cpu().numpy()
    areas, masks, distinct = intersections.diagonal(), masks.cpu().numpy(), []
    is_duplicate = intersections >= 0.6 * (areas + areas[:, None] - intersections)
    for index in np.argsort(-probability).tolist():
        if not is_duplicate[index, distinct].any():
            distinct.append(index)
    # Confident objects are drawn over the others, and small ones over large ones.
    for index in sorted(distinct, key=lambda index: (is_confident[index], -areas[index])):
        labels[masks[index]] = index + 1 if is_confident[index] else IGNORED_LABEL
    return labels


def _preprocess_photo(photo: Image.Image, size: tuple[int, int]) -> torch.Tensor:
    pixels = np.asarray(photo.resize(size, Image.Resampling.BICUBIC)) / np.float32(255)
    return torch.from_numpy((pixels - PIXEL_MEAN) / PIXEL_STD).to(DEVICE)[None].permute(0, 3, 1, 2)


def _load_detector() -> DetrForObjectDetection:
    config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_labels=91)
    weights = {}
    for name, values in load_file(
        hf_hub_download(filename="model.safetensors", **DETECTOR)
    ).items():
        for pattern, replacement in _RENAMED_KEYS.items():
            name = re.sub(pattern, replacement, name)
        weights[name] = values
    return DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=weights, dtype=torch.float32
    )


def _load_segmenter() -> Sam2Model:
    name, revision = SEGMENTER.values()
    config = Sam2Config.from_pretrained(name, revision=revision)
    config.vision_config.backbone_feature_sizes = [
        [_SAM_SIDE // stride] * 2 for stride in (4, 8, 16)
    ]
    config.prompt_encoder_config.image_size = _SAM_SIDE
    return Sam2Model.from_pretrained(name, revision=revision, config=config, dtype=torch.float32)
