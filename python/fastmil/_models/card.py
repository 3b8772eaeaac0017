"""The model card: what a fitted model predicts, from what, and what its file holds."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from .estimator import BagPredictor


def model_card(model: Any) -> dict[str, Any]:
    """Return what is known of a model, as values that JSON can hold."""
    check_is_fitted(model)
    if not isinstance(model, BagPredictor):
        raise ValueError(
            f"Only fastmil's own models have a card, and not a {type(model).__name__}."
        )
    inputs, reading = model._inputs, model.metadata_.get("reading", {})
    classes = model.classes_.tolist() if hasattr(model, "classes_") else None
    is_shareable = not getattr(model, "keep_instances", True)
    facts = {
        "model": type(model).__name__,
        "task": model._task,
        "outcome": reading.get("label") or reading.get("time"),
        "classes" if classes else "outputs": model.label_names_ or classes,
        "pos_label": getattr(model, "pos_label_", None),
        "threshold": getattr(model, "threshold_", None),
        "threshold_rates": getattr(model, "threshold_rates_", None),
        "features": model.n_features_in_,
        "feature_names": list(getattr(model, "feature_names_in_", ())) or None,
        "encoder": inputs.encoder,
        "covariates": inputs.covariates,
        "weights": inputs.weighted,
        **{name: value for name, value in model.metadata_.items() if name != "reading"},
        "holds_training_instances": not is_shareable or getattr(model, "method", "") == "ismil",
    }
    return {name: value for name, value in facts.items() if value is not None}
