"""Many classes of real embeddings: Caltech-101's images as bags of DINOv2-small patches."""

import io
import zipfile
from functools import partial

import numpy as np
import pandas as pd

import fastmil
from common import CACHE, data_folder, header, main, row, timed

ENCODER = "facebook/dinov2-small"
PIXELS = 168  # which make 12 × 12 patches
TRAINING, TESTING = 20, 5  # images a class
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's


def _embed() -> dict[str, np.ndarray]:
    import torch  # which takes seconds to load
    from PIL import Image
    from transformers import AutoModel

    encoder, patches = AutoModel.from_pretrained(ENCODER).eval(), []
    with zipfile.ZipFile(data_folder() / "images" / "caltech101.zip") as archive:
        table = pd.read_csv(archive.open("labels.csv"))
        path, label = table.columns[:2]
        table = table.groupby(label).head(TRAINING + TESTING)
        for paths in np.array_split(table[path].to_numpy(), len(table) // 16):
            pictures = [Image.open(io.BytesIO(archive.read(name))).convert("RGB") for name in paths]
            pixels = np.array([picture.resize((PIXELS, PIXELS)) for picture in pictures]) / 255
            batch = torch.tensor((pixels - MEAN) / DEVIATION).float().permute(0, 3, 1, 2)
            with torch.no_grad():
                patches.append(encoder(batch).last_hidden_state[:, 1:].half().numpy())
    trains = table.groupby(label).cumcount().to_numpy() < TRAINING
    return {"X": np.concatenate(patches), "y": table[label].to_numpy(str), "trains": trains}


def load() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images × patches × features, their classes, and which are for training."""
    if not (path := CACHE / "caltech101-patches.npz").exists():
        CACHE.mkdir(exist_ok=True)
        np.savez(path, **_embed())
    with np.load(path) as data:
        return data["X"], data["y"], data["trains"]


def classes() -> None:
    """102 classes of 20 images, tested on five more of each; one thread"""
    header("", "Accuracy", "Seconds")
    X, y, trains = load()
    for effort in ("quick", "standard"):
        fit = partial(fastmil.fit, X[trains], y[trains], effort=effort, n_jobs=1)
        seconds, model = timed(fit, runs=1)
        row(f"`fit`, {effort}", 100 * model.score(X[~trains], y[~trains]), seconds)


if __name__ == "__main__":
    main(__doc__, classes)
