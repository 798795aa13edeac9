import json
import signal
import subprocess
import sys

import pytest

from helpers import assert_clear_error, cliquekit, python, random_problem, write_dimacs

pytestmark = pytest.mark.slow


@pytest.fixture
def graph(tmp_path):
    path = tmp_path / "tail.clq"
    path.write_text("p edge 4 4\nn 1 1\nn 2 2\nn 3 1\nn 4 9\ne 1 2\ne 2 3\ne 1 3\ne 3 4\n")
    return path


@pytest.mark.parametrize(
    ("options", "nodes", "weight"),
    [
        ([], [3, 4], 10),
        (["--weights", "unit", "--method", "lsmwc"], [1, 2, 3], 3),
        (["--weights", "node-mod200", "--independent-set"], [2, 4], 3 + 5),
        (["--weights", "edge-mod200", "--time-limit", "inf"], [1, 2, 3], 4 + 5 + 6),
    ],
)
def test_json(graph, options, nodes, weight):
    printed = json.loads(cliquekit("solve", graph, "--json", *options).stdout)
    assert (printed["nodes"], printed["weight"]) == (nodes, weight)
    assert set(printed) == {
        *("nodes", "weight", "optimal", "upper_bound"),
        *("stopped_by", "seconds", "seconds_to_best"),
    }


def test_summary_says_what_was_solved(graph):
    printed = cliquekit("solve", graph).stdout
    assert "heaviest clique (node weights) in 4 nodes, 4 edges" in printed
    assert "nodes    3 4\n" in printed


def test_sets_are_packed(tmp_path):
    (bids := tmp_path / "bids.csv").write_text("bid,item,price\nA,x,9\nA,y,9\nB,y,6\nC,x,5\n")
    printed = cliquekit("solve", bids, "--sets").stdout
    assert "heaviest packing (node weights) in 3 sets of 2 items" in printed
    assert "weight   11 (optimal)\nsize     2\nnodes    B C\n" in printed


def test_a_vertex_cover_has_a_lower_bound(graph):
    printed = json.loads(cliquekit("solve", graph, "--json", "--vertex-cover").stdout)
    assert (printed["nodes"], printed["weight"], printed["lower_bound"]) == ([1, 3], 2, 2)
    assert "no vertex cover can be lighter" in cliquekit("solve", graph, "--vertex-cover").stdout


def test_top_jobs_and_plot(graph, tmp_path):
    printed = json.loads(cliquekit("solve", graph, "--json", "--top", "3", "--jobs", "2").stdout)
    assert [clique["nodes"] for clique in printed["cliques"]] == [printed["nodes"], [1, 2]]
    assert (
        cliquekit("solve", graph, "--method", "exact", "--plot", tmp_path / "a.svg").returncode == 0
    )
    assert "best weight, 10" in (tmp_path / "a.svg").read_text("utf-8")
    assert_clear_error(cliquekit("solve", graph, "--plot", tmp_path / "a.txt"), ".png")


def test_standard_input_node_weights_and_names_that_would_steer_the_terminal(tmp_path):
    (tmp_path / "weights.csv").write_text("node,weight\nNew York,2\n\x1b[2J,3\nc,1\n")
    edges = "source,target\nNew York,\x1b[2J\nc,New York\n"
    printed = cliquekit(
        "solve", "-", "--node-weights", tmp_path / "weights.csv", stdin=edges
    ).stdout
    assert "(node weights) in 3 nodes" in printed
    assert "nodes    'New York' '\\x1b[2J'\n" in printed


def test_bad_input(graph, tmp_path):
    assert_clear_error(cliquekit("solve", tmp_path / "[bold]a.clq"), "[bold]a.clq", "no such file")
    assert_clear_error(cliquekit("solve", tmp_path), "is a folder")
    graph.write_text("p edge 2 1\ne 1 3\n")
    assert_clear_error(cliquekit("solve", graph), "tail.clq: line 2")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_prints_the_best_clique(tmp_path):
    problem = random_problem(400, 0.8)
    # Says when the search is under way, so that the signal cannot come too early.
    script = """
import sys
from cliquekit import cli
from cliquekit.solvers.running.driver import Driver
advance = Driver._run_next_slices
def announce(*arguments):
    Driver._run_next_slices = advance
    advance(*arguments)
    print("searching", file=sys.stderr, flush=True)
Driver._run_next_slices = announce
cli.main()
"""
    path = write_dimacs(tmp_path / "hard.clq", problem)
    # One kernel only: LLVM may swallow a signal that comes while a later one compiles.
    options = ["--json", "--time-limit", "100", "--method", "tabu"]
    command = [sys.executable, "-c", script, "solve", path, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        next(line for line in child.stderr if line == b"searching\n")
        child.send_signal(signal.SIGINT)
        printed = json.loads(child.stdout.read())
    assert (child.returncode, printed["stopped_by"]) == (130, "interrupt")
    assert printed["weight"] == problem.weigh([node - 1 for node in printed["nodes"]]) > 0


def test_help_loads_nothing_heavy():
    finished = python("-X", "importtime", "-m", "cliquekit", "--help")
    loaded = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "numpy", "torch", "sklearn"}


def test_the_options_for_tables(tmp_path):
    content = "Kosten:Von:Nach\n1,125:é:b\n1:b:c\n"
    (tmp_path / "g.txt").write_bytes(content.encode("cp1252"))
    options = "--separator : --header --decimal , --encoding cp1252 --columns Von,3,Kosten"
    finished = cliquekit("solve", tmp_path / "g.txt", "--json", *options.split())
    assert json.loads(finished.stdout)["weight"] == 1.125
    assert "columns 'Von', 'Nach'" in finished.stderr
    assert "column 'Kosten'" in finished.stderr


@pytest.mark.parametrize(
    ("options", "weight"),
    [("--weights unit", 3), ("--weights unit --independent-set", 1), ("--independent-set", 1)],
)
def test_weights_that_go_unused_are_not_refused(options, weight):
    edges = "1 2 5\n2 1 3\n2 3 1\n1 3 1\n"
    finished = cliquekit("solve", "-", *options.split(), stdin=edges)
    assert f"weight   {weight} (optimal)" in finished.stdout
    assert ("clique" in finished.stdout + finished.stderr) != ("independent" in options)


def test_sizes_fixed_nodes_and_overlapping_answers(graph, tmp_path):
    def solved(path, *options):
        return json.loads(cliquekit("solve", path, "--json", *options).stdout)

    assert solved(graph, "--include", "2", "--max-size", "2", "--exclude", "4, 3")["nodes"] == [
        1,
        2,
    ]
    assert solved(graph, "--min-size", "3")["nodes"] == [1, 2, 3]
    assert solved(graph, "--min-size", "4", "--top", "2")["feasible"] is False
    assert "no clique of that size" in cliquekit("solve", graph, "--min-size", "4").stdout
    listed = solved(graph, "--top", "5", "--overlapping", "--include", "3")["cliques"]
    assert [clique["nodes"] for clique in listed] == [[3, 4], [1, 2, 3]]
    (names := tmp_path / "names.csv").write_text('source,target\n"Lee, Ann",Bo\nBo,Cy\nCy,Di\n')
    options = ("--include", "Lee, Ann", "--exclude", "Cy", "--exclude", "Di")
    assert solved(names, *options)["nodes"] == ["Lee, Ann", "Bo"]
    assert_clear_error(cliquekit("solve", graph, "--include", "9"), "'9', which is not a node")
    assert_clear_error(cliquekit("solve", graph, "--overlapping"), "--top")
    assert_clear_error(cliquekit("solve", graph, "--top", "2", "--include", "3"), "--overlapping")
