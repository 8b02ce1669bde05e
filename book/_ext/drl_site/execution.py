"""Execute the notebooks whose outputs are out of date, two at a time, before Sphinx reads them."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from joblib import Parallel, delayed
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import SphinxError
from sphinx.util import logging

from drl_lib.config.resources import count_usable_cores
from drl_lib.course.pace import budget
from drl_site.cache import OutputCache, code_cells
from drl_site.form import is_lab

WIDGET = "application/vnd.jupyter.widget-view+json"
logger = logging.getLogger(__name__)


class NotebookError(SphinxError):
    category = "A notebook failed"


def execute(
    page: str, notebook: NotebookNode, size: str, cache: OutputCache, core_count: int
) -> str:
    """Run one notebook on at most `core_count` cores, and store its outputs."""
    # An empty folder, so that a chapter cannot resume a run that an older library left behind.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        client = NotebookClient(
            notebook,
            resources={"metadata": {"path": folder}},
            extra_arguments=["--InlineBackend.figure_formats=retina", "--log-level=ERROR"],
            store_widget_state=False,
        )
        try:
            client.execute(env=os.environ | {"DRL_SITE": size, "OMP_NUM_THREADS": str(core_count)})
        except (CellExecutionError, DeadKernelError) as error:
            without_colours = re.sub(r"\x1b\[[\d;]*m", "", str(error))
            raise NotebookError(f"{page}.ipynb: {without_colours}") from None
    cache.store(page, notebook)
    return page


def without_progress_bars(outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    """`outputs` as a terminal would leave them, and without widgets, which need a kernel."""
    for stream, group in groupby(outputs, lambda output: output.get("name")):
        parts = [output for output in group if WIDGET not in output.get("data", {})]
        if stream is None:
            yield from parts
            continue
        lines = "".join(part.text for part in parts).replace("\r\n", "\n").split("\n")
        text = "\n".join(line.rpartition("\r")[-1] for line in lines)
        if text.strip():
            yield nbformat.v4.new_output("stream", name=stream, text=text)


def is_executed(env: BuildEnvironment, page: str) -> bool:
    return Path(env.doc2path(page)).suffix == ".ipynb" and not is_lab(page)


def setup(app: Sphinx) -> None:
    size = budget("full", quick="quick")
    cache = OutputCache(Path(app.outdir).parent, size)

    def execute_stale(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
        notebooks = {p: nbformat.read(env.doc2path(p), 4) for p in pages if is_executed(env, p)}
        stale = [page for page, notebook in notebooks.items() if not cache.holds(page, notebook)]
        logger.info("Executing %d of %d notebooks at %s size", len(stale), len(notebooks), size)
        worker_count = 2 if len(stale) > 1 else 1
        # Otherwise each notebook would start threads and processes for the other's cores too.
        options = size, cache, max(count_usable_cores() // worker_count, 1)
        workers = Parallel(worker_count, return_as="generator_unordered")
        for page in workers(delayed(execute)(p, notebooks[p], *options) for p in stale):
            logger.info("Executed %s", page)

    def add_outputs(app: Sphinx, page: str, source: list[str]) -> None:
        if is_executed(app.env, page):
            notebook = nbformat.reads(source[0], as_version=4)
            cache.fill(page, notebook)
            for cell in code_cells(notebook):
                cell.outputs = list(without_progress_bars(cell.outputs))
            source[0] = nbformat.writes(notebook)

    # Reading is cheap, and a page that was not read again would not repeat its warnings.
    app.connect("env-get-outdated", lambda app, env, added, changed, removed: env.found_docs)
    app.connect("env-before-read-docs", execute_stale)
    app.connect("source-read", add_outputs)
