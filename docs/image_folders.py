"""Learn from folders of images, one a class, and see where in each image the evidence lies.

    pip install timm matplotlib
    python image_folders.py photos/ maps/

The cells of a pretrained network's last feature map are an image's instances.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from sklearn.model_selection import train_test_split

import fastmil

SIDE = 7  # cells


@torch.no_grad()
def cells(pictures: Iterable[Image.Image]) -> np.ndarray:
    """Images × cells, row after row × 512. Nothing is cropped, so the cells cover the image."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(32 * SIDE, crop_pct=1.0, crop_mode="squash")
    maps = [network.forward_features(prepare(p.convert("RGB"))[None]) for p in pictures]
    return torch.cat(maps).flatten(2).transpose(1, 2).numpy()


def upright(path: Path) -> Image.Image:
    with Image.open(path) as picture:
        return ImageOps.exif_transpose(picture).convert("RGB")


def main(photos: Path, maps: Path) -> None:
    paths = sorted(
        p for p in photos.glob("*/[!.]*") if p.suffix.lower() in (".jpg", ".jpeg", ".png")
    )
    if not paths:
        raise SystemExit(f"{photos} has no images such as {photos / 'cat' / '1.jpg'}.")
    bags = cells(map(upright, paths))
    y = np.array([path.parent.name for path in paths])
    train, test = train_test_split(np.arange(len(y)), stratify=y, random_state=0)
    model = fastmil.fit(bags[train], y[train])
    print(f"Accuracy on {len(test)} held-out images: {model.score(bags[test], y[test]):.1%}")

    results = zip(test, model.predict(bags[test]), model.instance_scores(bags[test]), strict=True)
    for number, label, scores in results:
        if scores.ndim == 2:  # a column for each class
            scores = scores[:, model.classes_ == label]
        elif label != model.pos_label_:
            scores = -scores
        figure, ax = plt.subplots()
        ax.imshow(picture := upright(paths[number]))
        extent = 0, picture.width, picture.height, 0
        ax.imshow(scores.reshape(SIDE, SIDE), alpha=0.5, extent=extent, interpolation="bicubic")
        ax.set_title(f"Predicted: {label}", parse_math=False)
        ax.set_axis_off()
        (maps / y[number]).mkdir(parents=True, exist_ok=True)
        figure.savefig(maps / y[number] / f"{paths[number].name}.png", bbox_inches="tight")
        plt.close(figure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="holds a folder of images for each class")
    parser.add_argument("maps", type=Path, help="gets a heat map of each held-out image")
    main(**vars(parser.parse_args()))
