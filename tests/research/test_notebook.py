from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "research.ipynb"


def test_the_notebook_is_stored_without_outputs_and_runs(trained, tmp_path, monkeypatch):
    """`trained` has compiled the loops, so that the kernel only loads them."""
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in own for own in shown) == 2
    assert sum("controls alerted</th>" in own.get("text/html", "") for own in shown) == 2
