"""The soft-bag SVM. `cccp` holds the outer loop of its paper."""
