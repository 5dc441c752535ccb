"""Sphinx settings for the manual and the API reference."""

from sklearn_choice import __version__ as release  # noqa: F401

project = "sklearn_choice"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "code"

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,BaseException,object",
}
# Names that share a description stay together, and coef_ keeps its underscore.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]


def setup(app):
    """Leave out scikit-learn's routing methods, whose text links into its own manual."""
    app.connect(
        "autodoc-skip-member",
        lambda _app, _what, name, *_: name.endswith(("_request", "_routing")) or None,
    )
