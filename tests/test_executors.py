"""`solve`, `discover` and `CliqueSVC` on other processes, and on a real Dask cluster."""

import json
import multiprocessing
import os
import queue
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import joblib
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV

import cliquekit as ck
from cliquekit import svm, vision
from cliquekit.cli import cluster as cluster_options
from cliquekit.cli import terminal
from cliquekit.vision.features import scheduling
from cliquekit.vision.features.stages import Stage

from helpers import assert_clear_error, cliquekit, python, random_problem, write_dimacs
from scenes import SquareRecipe, learn_quickly, photo, slots, write_photos, write_video

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers, started as the manual says. Yields a client, and the workers."""
    contact = tmp_path_factory.mktemp("dask") / "scheduler.json"
    common = ["--scheduler-file", contact, "--host", "127.0.0.1", "--no-dashboard"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
            process = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file=contact, timeout=60))
        client.wait_for_workers(2, timeout=60)
        yield client, workers


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as executor:
        yield executor


def test_spread_searches_keep_the_constraints_and_the_proof(threads):
    for seed in range(8):
        graph = random_problem(25, 0.6, seed, nodes=(-9, 30), edges=(-9, 9)).graph()
        options = {"include": [seed], "exclude": [20], "max_size": 3 + seed}
        spread = ck.solve(graph, executor=threads, n_jobs=3, **options)
        assert spread.weight == spread.upper_bound == ck.solve(graph, **options).weight
        assert spread.optimal
        assert seed in spread.nodes


def test_spread_searches_repeat_and_keep_to_the_limits(threads):
    problem = random_problem(300, 0.9)
    options = {"executor": threads, "n_jobs": 2, "method": "tabu", "time_limit": None}
    one, other = (ck.solve(problem.graph(), max_steps=200_001, **options) for _ in range(2))
    assert (one.nodes, one.steps, one.stopped_by) == (other.nodes, 200_001, "steps")
    assert one.weight == problem.weigh(one.nodes) < one.upper_bound
    assert ck.solve(problem.graph(), target=100, **options).stopped_by == "target"
    assert ck.solve(problem.graph(), **options | {"time_limit": 0.05}).stopped_by == "time"

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(ck.Interrupted) as caught:
        ck.solve(problem.graph(), callback=interrupt, **options)
    assert caught.value.result.weight == problem.weigh(caught.value.result.nodes) > 0


def test_work_in_flight_is_bounded_and_cached_as_it_arrives(tmp_path):
    class Counting(ThreadPoolExecutor):
        n_submitted = 0

        def submit(self, *arguments):
            self.n_submitted += 1
            return super().submit(*arguments)

    def check(done, total):
        assert executor.n_submitted - done < 4
        assert len(list((tmp_path / "cache").rglob("*.npz"))) == n_stages * done

    options = {"recipe": SquareRecipe().recipe, "cache_dir": tmp_path / "cache", "n_jobs": 2}
    n_stages = 1 + len(options["recipe"].stages)  # with the preview
    with Counting(2) as executor:
        photos = write_photos(tmp_path / "photos", range(20))
        vision.discover(photos, executor=executor, callback=check, **options)
    assert executor.n_submitted == 20


def test_a_failed_task_names_its_photo(tmp_path, threads):
    recipe = SquareRecipe().recipe
    recipe = replace(recipe, patch_stage=Stage("broken", lambda device: 1 / 0))
    with pytest.raises(ZeroDivisionError, match=r"It failed on .*\d\.png"):
        vision.discover(write_photos(tmp_path), recipe=recipe, cache_dir=tmp_path, executor=threads)


def test_a_pool_of_processes_gives_the_same_results(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    photos, problem = write_photos(tmp_path / "photos"), random_problem(18, 0.6)
    discover = partial(vision.discover, photos, recipe=SquareRecipe().recipe)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        remote = discover(cache_dir=tmp_path / "remote", executor=pool)
        assert ck.solve(problem.graph(), executor=pool).weight == problem.optimum()
    assert remote.images == discover(cache_dir=tmp_path / "local").images


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, pools do not fork")
def test_a_pool_that_forks_after_torch_has_used_its_threads(tmp_path):
    script = """
import multiprocessing, signal, sys, torch
from concurrent.futures import ProcessPoolExecutor
from cliquekit import vision
torch.ones(1000, 1000).exp()
forking = multiprocessing.get_context("fork")
with ProcessPoolExecutor(1, forking, initializer=signal.alarm, initargs=[300]) as pool:
    options = {"recipe": "detector-free", "cache_dir": sys.argv[1], "hint": "a red square"}
    print(len(vision.discover(sys.argv[1], executor=pool, **options)))
"""
    finished = python("-c", script, write_photos(tmp_path, range(1)), OMP_NUM_THREADS="2")
    assert finished.stdout == "1\n", finished.stderr


def test_workers_that_give_nothing_back_are_reported(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(scheduling, "_STALL_SECONDS", 1)
    options = {"recipe": SquareRecipe().recipe, "cache_dir": tmp_path / "cache"}
    with ThreadPoolExecutor(1) as executor:
        executor.submit(time.sleep, 3)
        vision.discover(write_photos(tmp_path / "photos"), executor=executor, **options)
    assert caplog.text.count("paused for lack of memory") == 1


def test_a_worker_that_is_paused_and_then_dies_is_reported(monkeypatch):
    said = queue.Queue()
    monkeypatch.setattr(terminal, "print_notice", said.put)
    monkeypatch.setattr(cluster_options, "_POLL_SECONDS", 0.1)
    options = {"processes": False, "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, memory_limit="10MiB", host="127.0.0.1", **options) as starved,
        cluster_options.connect_to_workers(starved.scheduler_address, None),
    ):
        first = [said.get(timeout=30) for _ in range(2)]
        assert any("is paused, near its memory limit of 0.01 GiB" in line for line in first)
        starved.scale(0)
        assert "has died or left, and 0 remain" in said.get(timeout=30)


def test_solve_on_a_cluster_from_the_command_line(cluster, tmp_path):
    problem, client = random_problem(18, 0.6), cluster[0]
    path = write_dimacs(tmp_path / "a.clq", problem)
    finished = cliquekit("solve", path, "--json", "--scheduler", client.scheduler.address)
    assert json.loads(finished.stdout)["weight"] == problem.optimum(), finished.stderr
    assert any(client.run(lambda: "cliquekit.solvers.distributed" in sys.modules).values())
    assert_clear_error(cliquekit("solve", path, "--scheduler", "no://where"), "dask scheduler")
    with pytest.raises(ck.InputError, match="get_executor"):
        ck.solve(problem.graph(), executor=client)


def test_a_grid_search_on_joblibs_dask_backend(cluster):
    X, y = make_moons(400, noise=0.2, random_state=0)
    search = GridSearchCV(svm.CliqueSVC(budget=10), {"C": [0.1, 10]}, cv=2, n_jobs=2)
    with joblib.parallel_config(backend="dask"):
        scores = search.fit(X, y).cv_results_["mean_test_score"]
    local = search.set_params(n_jobs=1).fit(X, y).cv_results_["mean_test_score"]
    assert scores == pytest.approx(local)


def test_a_real_network_gives_the_same_boxes_on_a_cluster(cluster, tmp_path):
    photos = write_photos(tmp_path / "photos", range(3))
    options = ["--recipe", "detector-free", "--cache-dir", tmp_path / "remote", "-o", tmp_path]
    local = vision.discover(photos, recipe="detector-free", cache_dir=tmp_path / "local", n_jobs=1)
    finished = cliquekit("discover", photos, *options, "--scheduler", cluster[0].scheduler.address)
    assert finished.returncode == 0, finished.stderr
    assert vision.load(tmp_path).images == local.images


def test_learning_and_detecting_on_a_cluster(cluster, tmp_path, monkeypatch):
    learn_quickly(monkeypatch)
    photos, executor = write_photos(tmp_path / "photos", range(3)), cluster[0].get_executor()
    found = vision.discover(photos, recipe=SquareRecipe().recipe)
    vision.learn(found, executor=executor, cache_dir=tmp_path).save(model := tmp_path / "model.npz")
    options = ["--cache-dir", tmp_path, "-o", tmp_path, "--scheduler", cluster[0].scheduler.address]
    finished = cliquekit("detect", model, photos, *options)
    assert finished.returncode == 0, finished.stderr
    # Nothing has said that the other squares are background, so only the best box counts.
    assert [slots(image)[0] for image in vision.load(tmp_path)] == [0, 1, 2]


def test_the_same_boxes_when_a_worker_is_killed_halfway(cluster, tmp_path):
    (client, workers), photos = cluster, write_photos(tmp_path / "photos", range(30))
    write_video(photos / "clip.mp4", [photo(red=i // 5) for i in range(15)])
    (photos / "cut.png").write_bytes(b"")

    def run(name, **options):
        with pytest.warns(UserWarning, match="skipped"):
            return vision.discover(
                [photos, photo(red=3)],
                recipe=SquareRecipe().recipe,
                cache_dir=tmp_path / name,
                **options,
            )

    def kill(done, total):
        if done == total // 2:
            workers[0].kill()

    remote = run("remote", executor=client.get_executor(pure=False), n_jobs=2, callback=kill)
    local = run("local")
    assert workers[0].wait() != 0
    assert (remote.images, remote.skipped) == (local.images, local.skipped)
    assert all(map(slots, remote.images))
