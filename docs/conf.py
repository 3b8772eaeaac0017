"""Builds the manual, with a reference from the docstrings: sphinx-build docs build/manual"""

project = html_title = "fastmil"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
smartquotes = False
myst_heading_anchors = 3
napoleon_use_ivar = True
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,TransformerMixin",
    "exclude-members": "get_metadata_routing,set_output,set_fit_request,set_score_request,"
    "set_predict_request,set_predict_proba_request,set_decision_function_request,"
    "set_transform_request",
}
suppress_warnings = ["ref.ref"]  # inherited docstrings point into scikit-learn's own manual
