"""Turn a folder of recordings into feature files for fastmil. Each is a bag of its seconds.

    pip install transformers torch soundfile h5py
    python embed_recordings.py sounds/ features/

Each recording becomes an .h5 file at the same place below the second folder.
"""

import argparse
from pathlib import Path

import h5py
import numpy as np
import soundfile
import torch
from scipy.signal import resample_poly
from tqdm import tqdm
from transformers import AutoFeatureExtractor, AutoModel

ENDINGS = (".wav", ".flac", ".ogg", ".mp3")
WINDOW = 30  # seconds that the network hears at once


@torch.no_grad()
def seconds(network: torch.nn.Module, prepare: object, sound: np.ndarray) -> list[np.ndarray]:
    """Return the mean of the network's frames in each second of one window."""
    rate = prepare.sampling_rate
    inputs = prepare(np.pad(sound, (0, WINDOW * rate - len(sound))), sampling_rate=rate)
    (frames,) = network(
        torch.tensor(np.array(inputs[prepare.model_input_names[0]]))
    ).last_hidden_state
    count = -(-len(sound) // rate)
    return [part.mean(axis=0) for part in np.array_split(frames.numpy(), WINDOW)[:count]]


def main(recordings: Path, features: Path, model: str) -> None:
    paths = sorted(p for p in recordings.rglob("[!.]*") if p.suffix.lower() in ENDINGS)
    if not paths:
        raise SystemExit(f"{recordings} has no files that end in {', '.join(ENDINGS)}.")
    network, prepare = AutoModel.from_pretrained(model), AutoFeatureExtractor.from_pretrained(model)
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    for path in tqdm(paths, unit=" recordings"):
        channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
        sound = resample_poly(channels.mean(axis=1), prepare.sampling_rate, rate)
        step, rows = WINDOW * prepare.sampling_rate, []
        for start in range(0, len(sound), step):
            rows += seconds(network, prepare, sound[start : start + step])
        target = features / path.relative_to(recordings).with_suffix(".h5")
        target.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(target, "w-") as file:  # which replaces no file
            file["features"], file["coords"] = rows, np.arange(len(rows))[:, None]
            file.attrs["encoder"] = Path(model).name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", type=Path, help="may have a subfolder for each class")
    parser.add_argument("features", type=Path, help="a new folder")
    parser.add_argument(
        "--model",
        default="openai/whisper-base",
        help="its name on the Hugging Face hub, or a folder (default: %(default)s)",
    )
    main(**vars(parser.parse_args()))
