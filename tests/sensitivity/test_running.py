"""Executors, progress and the command."""

import json
import logging
import multiprocessing
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

import bayestab as bt
from bayestab.cli.commands import app
from bayestab.inference.sensitivity.jobs import Runner


def both_kinds(executor):
    marginal = bt.MarginalModel(bt.datasets.load("pm_approval"))
    censored = bt.CensoredModel(bt.datasets.load("asthma"), "mar")
    first_cell = lambda theta: theta[..., 0, 0]  # noqa: E731 - which no pickle can carry
    return [
        bt.to_json(bt.sensitivity(marginal, variances=[0.1, 1, 4], seed=1, executor=executor)),
        bt.to_json(bt.sensitivity(censored, first_cell, weights=[2, 4], seed=1, executor=executor)),
    ]


@pytest.fixture(scope="module")
def serial():
    return both_kinds(None)


def test_threads_give_the_same_result(serial):
    with ThreadPoolExecutor(3) as pool:
        assert both_kinds(pool) == serial


@pytest.mark.slow
def test_processes_give_the_same_result(serial):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert both_kinds(pool) == serial


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_result(serial):
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        assert both_kinds(client.get_executor()) == serial


def test_an_error_cancels_the_jobs_that_still_wait():
    futures = [Future(), Future()]
    futures[0].set_exception(bt.InputError("No."))

    class Stalled(Executor):
        def submit(self, job):
            return futures[job()]

    with pytest.raises(bt.InputError):
        list(Runner(Stalled()).run("Counting", [lambda: 0, lambda: 1]))
    assert futures[1].cancelled()


@pytest.mark.parametrize(("terminal", "wanted"), [(True, True), (True, False), (False, True)])
def test_only_a_terminal_shows_the_bar(terminal, wanted, monkeypatch, capsys, caplog):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    monkeypatch.setenv("TERM", "xterm")
    with caplog.at_level(logging.INFO, "bayestab"):
        assert list(Runner(progress=wanted).run("Counting", [int, int])) == [0, 0]
    shown = capsys.readouterr()
    assert ("Counting" in shown.err, shown.out) == (terminal and wanted, "")
    assert caplog.messages == ["Counting: 1 of 2", "Counting: 2 of 2"]


@pytest.mark.slow
def test_a_notebook_shows_the_bar_and_then_clears_it():
    import nbformat
    from nbclient import NotebookClient

    code = "from bayestab.inference.sensitivity.jobs import Runner\n"
    code += "steps = Runner().run('Counting', [int])"
    cells = [f"{code}\nnext(steps);", f"{code}\nlist(steps);"]
    cells[0] += "\nunfinished = steps"
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    during, after = (cell.outputs for cell in NotebookClient(notebook).execute().cells)
    assert "Counting" in during[0].data["text/html"]
    assert [output.data for output in after] == [{"text/plain": ""}]


def command(*words):
    outcome = CliRunner().invoke(
        app, ["sensitivity", *words, "--json", "--seed", "1"], catch_exceptions=False
    )
    return json.loads(outcome.stdout)


def test_a_complete_matched_table_gets_the_bayes_factor_curve():
    found = command("pm_approval")
    (point,) = (p for p in found["curve"] if (p["rule"], p["variance"]) == ("common", 1))
    assert point["log_bf01"] == pytest.approx(-4.521, abs=4 * point["log_bf01_mcse"] + 0.01)


def test_an_incomplete_table_gets_its_cells_over_weights_and_mechanisms():
    assert {s["varied"] for s in command("asthma")["settings"]} == {"weight", "mechanism"}


def test_an_unmatched_table_gets_its_cells_over_weights(tmp_path):
    (path := tmp_path / "t.csv").write_text("sex,vote,count\nm,yes,3\nm,no,4\nf,yes,5\nf,no,1\n")
    assert {s["varied"] for s in command(str(path))["settings"]} == {"weight"}


def test_a_table_that_cannot_be_homogeneous_gets_its_cells_over_weights():
    assert {s["varied"] for s in command("stroke")["settings"]} == {"weight"}


def test_priors_are_named_on_the_command_line():
    (setting,) = command("asthma", "--named-prior", "flat=1")["settings"]
    assert setting["estimands"][0]["mean"] == pytest.approx(0.330601, abs=1e-6)


def test_a_hypothesis_and_an_estimand_do_not_mix():
    with pytest.raises(bt.InputError, match="one at a time"):
        command("asthma", "--hypothesis", "symmetry", "--weights", "1,2")
