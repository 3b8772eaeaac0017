"""From made-up raw data to a study and a model. Only .ci/raw-data runs this: it needs the hub."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageDraw

import fastmil
from fastmil.cli.main import main

DOCS = Path(__file__).parent.parent / "docs"
pytestmark = [pytest.mark.usefixtures("in_empty_folder"), pytest.mark.filterwarnings("default")]


def write_text(path, rng, marked):
    things, words = ["room", "bed", "pool", "lobby"], ["clean", "large", "quiet", "modern"]
    sentences = [f"The {rng.choice(things)} was {rng.choice(words)}." for _ in range(5)]
    if marked:
        sentences[2] = rng.choice(["We want our money back!", "I demand a refund."])
    path.with_suffix(".txt").write_text(" ".join(sentences))


def write_image(path, rng, marked):
    image, corner = (
        Image.fromarray(rng.integers(100, 150, (120, 160, 3), "u1")),
        rng.integers(0, 70, 2),
    )
    if marked:
        ImageDraw.Draw(image).ellipse([*corner, *corner + 40], "red")
    image.save(path.with_suffix(".png"))


def write_recording(path, rng, marked):
    sound = 0.02 * rng.normal(size=3 * 8000)
    sound[8000:16000] += marked * 0.3 * np.sin(rng.uniform(0.4, 0.6) * np.arange(8000))
    soundfile.write(path.with_suffix(".wav"), sound, 8000)


@pytest.mark.parametrize(
    ("kind", "write", "model"),
    [
        ("texts", write_text, "sentence-transformers/all-MiniLM-L6-v2"),
        ("images", write_image, "facebook/dinov2-small"),
        ("recordings", write_recording, "openai/whisper-tiny"),
    ],
)
def test_three_commands_give_a_study_and_a_model(kind, write, model):
    rng = np.random.default_rng(0)
    for n in range(24):
        (folder := Path("raw", ["normal", "marked"][n % 2])).mkdir(parents=True, exist_ok=True)
        write(folder / str(n), rng, n % 2)
    program = [sys.executable, DOCS / f"embed_{kind}.py", "raw", "features", "--model", model]
    subprocess.run(program, check=True)
    for line in (
        "cv features -o study",
        "fit features -o model",
        "predict model features -o p.csv",
    ):
        assert main(line.split()) == 0
    assert json.loads(Path("study/metrics.json").read_text())["auc"]["value"] > 0.9
    assert fastmil.base.model_card(fastmil.load("model"))["encoder"] == model.partition("/")[2]


def test_the_recipe_for_smiles():
    (recipe,) = re.findall(
        r"```python notest\n(from rdkit.*?)```",
        (DOCS / "raw-data.md").read_text("utf-8"),
        re.DOTALL,
    )
    rows = [f"{'C' * n}{end},{int(end == 'N')}" for n in range(1, 16) for end in ("O", "N", "Cl")]
    Path("molecules.csv").write_text("\n".join(["smiles,active", *rows]))
    names = {}
    exec(recipe, names)
    assert names["bags"].sizes.tolist() == [n + 1 for n in range(1, 16) for _ in range(3)]
    assert names["result"].auc > 0.9
