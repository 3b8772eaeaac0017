"""Turn a folder of images into feature files for fastmil. An image is a bag of its patches.

    pip install transformers torch torchvision h5py
    python embed_images.py photos/ features/

Each image becomes an .h5 file at the same place below the second folder.
"""

import argparse
from pathlib import Path

import h5py
import numpy as np
import torch
from PIL import Image, ImageOps
from tqdm import tqdm
from transformers import AutoImageProcessor, AutoModel

ENDINGS = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
SIDE = 224  # pixels. An image is squeezed to a square, so that its patches cover all of it


@torch.no_grad()
def patches(network: torch.nn.Module, pixels: torch.Tensor) -> np.ndarray:
    """Return rows × columns × features, from a vision transformer or a convolutional network."""
    (output,) = network(pixels).last_hidden_state
    if output.ndim == 3:
        return output.permute(1, 2, 0).numpy()
    count = SIDE // network.config.patch_size
    return output[-(count**2) :].reshape(count, count, -1).numpy()  # without any class token


def main(images: Path, features: Path, model: str) -> None:
    paths = sorted(p for p in images.rglob("[!.]*") if p.suffix.lower() in ENDINGS)
    if not paths:
        raise SystemExit(f"{images} has no files that end in {', '.join(ENDINGS)}.")
    network, prepare = AutoModel.from_pretrained(model), AutoImageProcessor.from_pretrained(model)
    for path in tqdm(paths, unit=" images"):
        with Image.open(path) as file:
            if file.mode.startswith(("I", "F")):
                raise SystemExit(f"{path} has over 8 bits a pixel. Scale it to 0 to 255 first.")
            image = ImageOps.exif_transpose(file).convert("RGB")
        as_given = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
        grid = patches(network, prepare(image.resize((SIDE, SIDE)), **as_given).pixel_values)
        rows, columns = np.indices(grid.shape[:2]).reshape(2, -1)
        target = features / path.relative_to(images).with_suffix(".h5")
        target.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(target, "w-") as file:  # which replaces no file
            file["features"] = grid.reshape(len(rows), -1)
            file["coords"] = np.column_stack([columns, rows]) * SIDE // len(grid)
            file.attrs["encoder"] = Path(model).name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("images", type=Path, help="may have a subfolder for each class")
    parser.add_argument("features", type=Path, help="a new folder")
    parser.add_argument(
        "--model",
        default="facebook/dinov2-small",
        help="its name on the Hugging Face hub, or a folder (default: %(default)s)",
    )
    main(**vars(parser.parse_args()))
