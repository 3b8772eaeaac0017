"""Turn a folder of texts into feature files for fastmil. A text is a bag of its sentences.

    pip install sentence-transformers h5py
    python embed_texts.py texts/ features/

Each .txt or .md file becomes an .h5 file at the same place below the second folder.
"""

import argparse
import re
from pathlib import Path

import h5py
from sentence_transformers import SentenceTransformer
from tqdm import tqdm

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。\uff01\uff1f])|\n\s*\n")


def main(texts: Path, features: Path, model: str) -> None:
    paths = sorted(p for p in texts.rglob("[!.]*") if p.suffix.lower() in (".txt", ".md"))
    if not paths:
        raise SystemExit(f"{texts} has no .txt or .md files.")
    encoder = SentenceTransformer(model)
    for path in tqdm(paths, unit=" texts"):
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeError:
            raise SystemExit(f"{path} is not UTF-8. Save it as that.") from None
        sentences = [piece.strip() for piece in SENTENCE_END.split(text) if piece.strip()]
        embeddings = encoder.encode(sentences)
        target = features / path.relative_to(texts).with_suffix(".h5")
        target.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(target, "w-") as file:  # which replaces no file
            file["features"], file["sentences"] = embeddings, sentences
            file.attrs["encoder"] = Path(model).name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("texts", type=Path, help="may have a subfolder for each class")
    parser.add_argument("features", type=Path, help="a new folder")
    parser.add_argument(
        "--model",
        default="sentence-transformers/all-MiniLM-L6-v2",
        help="its name on the Hugging Face hub, or a folder (default: %(default)s)",
    )
    main(**vars(parser.parse_args()))
