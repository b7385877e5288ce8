"""The notebooks run, and their stored outputs are fit to be read."""

import re

import nbformat
import pytest

from notebooks.refresh import NOTEBOOKS, execute

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
ABSOLUTE_PATH = re.compile(r"(?<![\w.<])/[\w.-]+/[\w.-]+")


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def noise(notebook):
    """The errors, warnings and absolute paths among the outputs."""
    found = []
    for output in (output for cell in code_cells(notebook) for output in cell.outputs):
        if output.output_type == "error" or output.get("name") == "stderr":
            found.append(output)
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        found += ABSOLUTE_PATH.findall(text)
    return found


@each_notebook
def test_a_notebook_is_stored_with_the_clean_outputs_of_one_whole_run(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert noise(notebook) == []


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_without_warnings_and_draws_its_plots(path):
    notebook = execute(path)
    assert noise(notebook) == []
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
