"""Draws the README's picture of contracts: python bench/pictures.py docs/contracts.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import fastmil
from common import data_folder
from embedded import splits

CLAUSE, SHOWN = "Audit Rights", 6

labels = np.load(data_folder() / "embeddings" / "contracts.npz")["labels"].tolist()
column, (train, test) = labels.index(CLAUSE), next(splits("contracts"))
model = fastmil.fit(train.bags, train.y[:, column])
first = np.flatnonzero(test.y[:, column])[:SHOWN]  # in the order of the file, and not chosen
truths = np.split(test.instance_y[:, column] == 1, np.cumsum(test.bags.sizes)[:-1])

figure, axes = plt.subplots(2, SHOWN // 2, sharey=True, figsize=(9, 3.6), layout="constrained")
for ax, bag, scores in zip(axes.flat, first, model.instance_scores(test.bags[first]), strict=True):
    places, marked = np.arange(len(scores)), truths[bag]
    others = ax.scatter(places[~marked], scores[~marked], 5, "0.6")
    clauses = ax.scatter(places[marked], scores[marked], 26, "#d55e00")
    ax.spines[["top", "right"]].set_visible(False)
figure.supxlabel("The sentences of six unseen contracts, in their order", size="medium")
figure.supylabel("Score by fastmil", size="medium")
names = [f"marked by lawyers as a clause on {CLAUSE.lower()}", "any other sentence"]
figure.legend([clauses, others], names, loc="outside upper center", ncols=2, frameon=False)
figure.savefig(sys.argv[1], dpi=110)
