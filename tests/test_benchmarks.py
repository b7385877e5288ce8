"""The benchmarks measure what they say. Nothing here depends on how fast anything is."""

import shlex
import sys
from dataclasses import replace

import numpy as np
import pytest
from typer.main import get_command

import bayestab as bt
from bayestab.cli.commands import app
from benchmarks import tables
from benchmarks.bench import Bench, again, printed
from benchmarks.features import FEATURES, Data
from benchmarks.markdown import spread
from benchmarks.peers import ours
from benchmarks.peers.judging import MAX_ERRORS, disagreement, ratio, smallest_ess
from benchmarks.peers.problems import Problem, Sample, Unavailable, salvage
from benchmarks.processes import Failed, measure


def dirichlet_run(shapes, seed):
    return Sample(np.random.default_rng(seed).dirichlet(shapes, (4, 1000)), 1.0, 0)


def test_unit_rows_and_counts_from_one_seed_are_one_table(tmp_path):
    data = Data(levels=3, n=5000, variables=2)
    counts = bt.read_table(data.file(tmp_path, 1))
    rows = bt.read_table(replace(data, unit_rows=True).file(tmp_path, 1))
    assert (counts.n, counts.shape) == (5000, (3, 3))
    assert dict(rows.counts) == dict(counts.counts)


def test_three_values_in_ten_are_missing():
    n = 100_000
    counts = tables.incomplete(np.random.default_rng(1), 3, 4, n)
    shares = [counts.take(-1, axis).sum() / n for axis in range(3)]
    assert shares == pytest.approx([0.3] * 3, abs=4 * np.sqrt(0.3 * 0.7 / n))


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.name)
def test_each_feature_names_a_command_and_its_options(feature):
    name, *arguments = shlex.split(feature.command)
    known = {option for each in get_command(app).commands[name].params for option in each.opts}
    assert {"--seed", *(each for each in arguments if each.startswith("-"))} <= known


def test_a_statement_is_timed_once_for_each_call(tmp_path):
    bench = Bench(tmp_path, seed=1)
    usage = bench.python("calls = []", "calls.append(seed)", "asthma", {}, again("pass", 2))
    assert len(printed(usage)) == 3


def test_peak_memory_is_the_childs_own():
    ballast = np.ones(25_000_000)
    small, large = (measure([sys.executable, "-c", f"b'x' * {n}"]) for n in (1, 10**8))
    assert small.megabytes < 100 < large.megabytes < ballast.nbytes / 1e6


def test_a_process_that_fails_gives_its_message_and_no_figure():
    with pytest.raises(Failed, match="ZeroDivisionError"):
        measure([sys.executable, "-c", "1 / 0"])


def test_figures_are_medians_with_their_range():
    assert spread([1234.0, 0.01234, 5.678], " s") == "5.68 s (0.0123 to 1,230)"
    assert ratio([10, 20, 60], [2, 4, 5]) == "5x (2 to 30)"


def test_the_effective_size_is_that_of_the_worst_cell():
    run = dirichlet_run([5, 5, 5], 1)
    run.theta[..., 0] = run.theta[:, ::10, 0].repeat(10, axis=1)
    assert 200 < smallest_ess(run) < 600


def test_a_peer_agrees_only_if_its_centre_and_spread_are_right():
    shapes = np.array([30.0, 5.0, 0.2])
    right = dirichlet_run(shapes, 1)
    assert disagreement(right, dirichlet_run(shapes, 2)) < MAX_ERRORS
    assert disagreement(right, dirichlet_run(shapes + np.array([0, 1, 0]), 2)) > MAX_ERRORS
    assert disagreement(right, dirichlet_run(shapes * 2, 2)) > MAX_ERRORS


def test_a_capped_run_keeps_the_chains_that_got_far_enough():
    chains = [np.ones((draws, 3)) for draws in (700, 600, 30, 0)]
    assert salvage(chains, 60, 0, capped=True).theta.shape == (2, 600, 3)
    with pytest.raises(Unavailable, match="warm-up"):
        salvage(chains[-1:], 60, 0, capped=True)


def test_the_peers_get_the_asthma_table_of_the_paper():
    assert ours.built_in("asthma").tolist() == [[12, 4, 50], [5, 2, 31], [27, 12, 24]]


def test_the_solved_cells_of_the_null_peer_make_the_margins_equal():
    data = Problem("marginal", np.ones((5, 5))).homogeneous_data()
    cells = np.random.default_rng(1).uniform(size=25)
    cells[data["solved"] - 1] = data["balance"] @ cells[data["others"] - 1]
    table = cells.reshape(5, 5)
    assert table.sum(axis=0) == pytest.approx(table.sum(axis=1))
