"""Keep punctuation on the same line as the formula before it, and a flag with its hyphens."""

import re

from docutils import nodes
from sphinx.application import Sphinx


def hold_together(app: Sphinx, doctree: nodes.document, page: str) -> None:
    for formula in list(doctree.findall(nodes.math)):
        parent = formula.parent
        at = parent.index(formula)
        after = parent[at + 1] if at + 1 < len(parent) else None
        if isinstance(after, nodes.Text) and (marks := re.match(r"[.,;:?)]+", after)):
            parent[at + 1] = nodes.Text(after[marks.end() :])
            parent[at] = pair = nodes.inline(classes=["drl-unbroken"])
            pair += [formula, nodes.Text(marks[0])]
    for code in doctree.findall(nodes.literal):
        if " --" in f" {code.astext()}" and max(map(len, code.astext().split())) < 25:
            code["classes"].append("drl-flags")


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", hold_together)
