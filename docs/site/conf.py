"""Sphinx's settings for `make docs`. Paths of pages begin at the repository's root."""

from pathlib import Path
from typing import Any

from docutils import nodes
from pygments.lexers.special import TextLexer
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.util import logging

SITE = Path(__file__).parent
LOG = logging.getLogger(__name__)

project = html_title = "Worldgate"
extensions = ["myst_parser", "autoapi.extension"]
root_doc = "README"
include_patterns = ["*.md", "docs/**", "*/README.md", "build/python/**"]
exclude_patterns = [".*", "target", "build/docs"]

myst_heading_anchors = 6
smartquotes = False
highlight_language = "text"

html_theme = "furo"
html_static_path = html_css_files = ["wide.css"]
html_copy_source = False
html_show_copyright = False

# The package is read, and not imported, so the site needs no Rust build.
autoapi_dirs = ["bindings/python/worldgate"]
autoapi_root = "build/python"
autoapi_add_toctree_entry = False
autoapi_member_order = "alphabetical"
autoapi_own_page_level = "class"
autoapi_options = ["members", "undoc-members", "imported-members", "inherited-members"]
suppress_warnings = ["autoapi.python_import_resolution"]
default_role = "code"
python_maximum_signature_line_length = 90
add_module_names = False
toc_object_entries = False


def add_navigation(_app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        source[0] += (SITE / "navigation.txt").read_text()


def skip_private(
    _app: Sphinx, what: str, name: str, member: Any, skip: bool, _options: object
) -> bool:
    """Keeps what `worldgate` and `worldgate.jit` export, and asks for its docstring."""
    if skip or what == "module":
        return True
    if not member.docstring:
        LOG.warning("%s %s has no docstring", what, name)
    if what == "function":
        # Numba itself passes the first argument of an intrinsic.
        member.args = member.args.removeprefix("_: Any, ")
    return False


def name_folders(app: Sphinx, tree: nodes.document) -> None:
    """Shows a link to a folder of the repository as plain text, since the site has no folders."""
    here = Path(app.srcdir, app.env.docname).parent
    for link in list(tree.findall(pending_xref)):
        if link["reftype"] == "myst" and (here / link["reftarget"]).is_dir():
            link.replace_self(link.children)


def shorten_types(_app: Sphinx, tree: nodes.document) -> None:
    """Shows a Python type without its module, and links ours under the names that users write."""
    for link in tree.findall(pending_xref):
        if link.get("refdomain") == "py":
            module, _, name = link["reftarget"].rpartition(".")
            link[:] = [nodes.Text(name)]
            if module.startswith("worldgate."):
                link["reftarget"] = f"worldgate.{name}"


def check_links_to_doxygen(app: Sphinx, tree: nodes.document) -> None:
    """Checks the links to Doxygen's pages, which Sphinx takes for addresses on the web."""
    here = Path(app.outdir, app.env.docname).parent
    for link in tree.findall(nodes.reference):
        target = link.get("refuri", "")
        if target.startswith("../") and not (here / target).resolve().exists():
            LOG.warning("%s does not exist", target, location=link)


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
    app.connect("autoapi-skip-member", skip_private)
    app.connect("doctree-read", name_folders)
    app.connect("doctree-read", shorten_types)
    app.connect("doctree-read", check_links_to_doxygen)
    app.add_lexer("output", TextLexer)
