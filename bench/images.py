"""The two image sets, and the features that the papers take from them."""

import io
import zipfile
from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd
from joblib import Memory
from PIL import Image
from scipy.fft import dctn
from sklearn.preprocessing import normalize

from common import CACHE, data_folder

STEP = 6  # pixels between local descriptors
cached = Memory(CACHE, verbose=0).cache


def labels(name: str) -> pd.DataFrame:
    with zipfile.ZipFile(data_folder() / "images" / f"{name}.zip") as archive:
        return pd.read_csv(archive.open("labels.csv"))


def pictures(name: str, paths: pd.Series) -> Iterator[Image.Image]:
    with zipfile.ZipFile(data_folder() / "images" / f"{name}.zip") as archive:
        yield from (Image.open(io.BytesIO(archive.read(path))) for path in paths)


def dct_patches(picture: Image.Image) -> np.ndarray:
    """The cosine transform of each 8 × 8 patch in YCbCr: patches × 192."""
    pixels = np.asarray(picture.convert("YCbCr"), np.float32)
    rows, columns = len(pixels) // 8, pixels.shape[1] // 8
    patches = pixels[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8, 3)
    return dctn(patches.transpose(0, 2, 4, 1, 3), axes=(3, 4), norm="ortho").reshape(-1, 192)


def dense_sift(picture: Image.Image) -> np.ndarray:
    """SIFT of 16 × 16 patches on a grid that covers the picture: rows × columns × 128 bytes."""
    pixels = np.asarray(picture.convert("L"))
    ys, xs = (range(STEP // 2, length, STEP) for length in pixels.shape)
    points = [cv2.KeyPoint(x, y, 16 / 6, 0) for y in ys for x in xs]  # a patch is 6 sizes wide
    return cv2.SIFT_create().compute(pixels, points)[1].astype("u1").reshape(len(ys), len(xs), -1)


def spatial_histograms(words: np.ndarray, boxes: np.ndarray, n_words: int) -> np.ndarray:
    """For each box, the words' shares in its four quarters: boxes × (4 n_words).

    A box is top, bottom, left and right, as shares of the picture.
    """
    ys, xs = ((np.arange(length) + 0.5) / length for length in words.shape)
    top, bottom, left, right = boxes.T[:, :, None]
    row = np.floor(2 * (ys - top) / (bottom - top))
    column = np.floor(2 * (xs - left) / (right - left))
    box, y, x = np.nonzero(np.isin(row, (0, 1))[:, :, None] & np.isin(column, (0, 1))[:, None])
    cell = (4 * box + 2 * row[box, y] + column[box, x]).astype(int)
    counts = np.bincount(cell * n_words + words[y, x], minlength=4 * len(boxes) * n_words)
    return normalize(counts.reshape(len(boxes), -1).astype(np.float32), "l1")


@cached
def corel5k() -> tuple[np.ndarray, pd.DataFrame]:
    """Images × patches × 192, and a 0/1 column for each keyword of over 100 images."""
    table = labels("corel5k")
    keywords = table.keywords.str.get_dummies(" ")
    patches = np.array([dct_patches(picture) for picture in pictures("corel5k", table.image)])
    return patches, keywords.loc[:, keywords.sum() > 100]


def caltech_boxes() -> tuple[pd.DataFrame, np.ndarray]:
    """The label table, and each image's true box as shares of it; NaN where there is none."""
    table = labels("caltech101")
    sizes = np.array([picture.size for picture in pictures("caltech101", table.image)])
    return table, table[["top", "bottom", "left", "right"]].to_numpy() / sizes[:, [1, 1, 0, 0]]


@cached
def caltech_sift() -> list[np.ndarray]:
    return [dense_sift(picture) for picture in pictures("caltech101", labels("caltech101").image)]
