"""Draws the README's picture: python docs/musk_picture.py docs/musk.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import fastmil

bags, y = fastmil.datasets.load_musk1()
model = fastmil.fit(bags[::2], y[::2])
new, is_musk = bags[1::2], y[1::2] == 1
probabilities, shares = model.predict_proba(new)[:, 1], model.explain(new).instances

order = np.argsort(probabilities)
colours = np.where(is_musk, "#d55e00", "#0072b2")
figure, (above, below) = plt.subplots(2, sharex=True, figsize=(8, 4), layout="constrained")
for name, chosen in {"smells of musk": is_musk, "does not": ~is_musk}.items():
    places = np.flatnonzero(chosen[order])
    above.bar(places, probabilities[order][places], color=colours[order][places], label=name)
for place, bag in enumerate(order):
    below.scatter([place] * len(shares[bag]), shares[bag], 12, colours[bag], alpha=0.7)
above.set(ylabel="predicted probability", ylim=(0, 1))
above.legend(frameon=False)
below.axhline(0, color="grey", linewidth=0.6)
below.set(ylabel="what each shape adds\nto the log odds", xticks=[])
below.set_xlabel(f"{len(new)} molecules that the model has not seen")
figure.savefig(sys.argv[1], dpi=100)
