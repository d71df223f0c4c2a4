"""Where the work runs, what travels, and what happens when a worker dies."""

import gc
import os
import signal
import subprocess
import sys
import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Event, futures_of, get_worker
from dask.sizeof import sizeof
from distributed.worker_state_machine import RemoveReplicasEvent

import knnx
from distributed_cases import (
    as_frame,
    assert_same,
    before_each_search,
    cut,
    cut_blindly,
    deal,
    tied_rows,
)
from knnx.distributed import KNeighborsClassifier, NearestNeighbors, shards
from knnx.distributed.workers import holders_of, worker_threads

ROWS = tied_rows()
LABELS = np.arange(len(ROWS)) % 3


def received(client):
    """The keys that the workers have fetched from each other."""
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    return {key for log in logs.values() for transfer in log for key in transfer["keys"]}


def shards_of(search):
    return search._state.search.blocks


def on_each_shard(search, function):
    held = futures_of(shards_of(search))
    by_worker = held[0].client.run(
        lambda keys, dask_worker: {
            key: function(dask_worker.data[key]) for key in keys if key in dask_worker.data
        },
        shards_of(search).keys,
    )
    return [value for values in by_worker.values() for value in values.values()]


def wait_until(condition):
    for _ in range(2000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("The cluster never reached the expected state.")


def test_small_blocks_are_combined_where_they_are(client, monkeypatch):
    X = deal(client, ROWS, (20,) * 10)
    search = NearestNeighbors().fit(X)
    assert holders_of(shards_of(search)) == [[worker] for worker in sorted(client.nthreads())]
    assert not received(client) & set(X.dask)
    memory_limit = client.cluster.workers[0].memory_manager.memory_limit
    monkeypatch.setattr(shards, "SHARD_SHARE_OF_MEMORY", ROWS[:45].nbytes / memory_limit)
    sizes = on_each_shard(NearestNeighbors().fit(X), lambda shard: shard.index.n_rows)
    assert sizes == [40, 40, 20] * 2


def test_dask_knows_the_weight_of_a_shard(client):
    rows = np.random.default_rng(0).random((2000, 50))
    search = NearestNeighbors().fit(deal(client, rows, (1000, 1000)))
    assert rows.nbytes < sum(on_each_shard(search, sizeof)) < 2 * rows.nbytes


def test_only_the_shards_outlive_fit_and_they_end_with_the_model(client):
    def held():
        return {key for keys in client.has_what().values() for key in keys}

    gc.collect()
    model = KNeighborsClassifier().fit(cut(ROWS), cut(LABELS))
    keys = set(shards_of(model).keys)
    wait_until(lambda: held() == keys)
    del model
    wait_until(lambda: not held())


@pytest.mark.parametrize("lazy", [False, True])
def test_a_shard_stays_put_though_another_worker_is_idle(client, monkeypatch, lazy):
    busy, idle = sorted(client.nthreads())
    search = NearestNeighbors().fit(deal(client, ROWS, workers=[busy]))
    built = on_each_shard(search, lambda shard: id(shard.index))
    monkeypatch.setattr(knnx.distributed.inputs, "BLOCK_CELLS", 100)
    queries = deal(client, ROWS, (5,) * 40, [idle]) if lazy else ROWS
    expected = knnx.NearestNeighbors().fit(ROWS).kneighbors(ROWS)
    assert_same(dask.compute(*search.kneighbors(queries)), expected)
    assert not received(client) & set(shards_of(search).keys)
    assert on_each_shard(search, lambda shard: id(shard.index)) == built


def test_no_search_in_a_backlog_may_be_stolen(client):
    busy, idle = sorted(client.nthreads())
    search = NearestNeighbors().fit(deal(client, ROWS, workers=[busy]))
    queries, release = deal(client, ROWS, workers=[idle]), Event()

    def backlog(dask_scheduler):
        return sum("search" in task.key[0] for task in dask_scheduler.workers[busy].processing)

    def n_stolen(dask_scheduler):
        stealing = dask_scheduler.extensions["stealing"]
        for task in dask_scheduler.workers[busy].processing:
            task.prefix.duration_average = 100  # so long that copying the shard would pay
            stealing.recalculate_cost(task)
        stealing.balance()
        return len(stealing.in_flight)

    on_each_shard(search, lambda shard: before_each_search(shard, release.wait))
    try:
        result = search.kneighbors(queries, return_distance=False).persist()
        wait_until(lambda: client.run_on_scheduler(backlog) == queries.npartitions)
        assert client.run_on_scheduler(n_stolen) == 0
    finally:
        release.set()
    assert result.compute().shape == (len(ROWS), 5)


def test_a_worker_need_not_import_dask_array():
    program = "import sys, knnx.distributed; sys.exit('dask.array' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_tasks_use_the_threads_of_their_worker(client):
    def threads(n_jobs):
        with worker_threads(n_jobs) as n_threads:
            return n_threads

    assert client.gather(client.map(threads, [None, -1, 5])) == [2, 2, 5]


def test_a_block_of_queries_is_read_only_for_its_own_results(client):
    def first_is_unreadable(block, block_id):
        if block_id[0] == 0:
            raise OSError("the first block was read")
        return block

    queries = cut_blindly(ROWS, (150, 50)).map_blocks(first_is_unreadable, meta=ROWS[:0])
    scaled = knnx.distributed.MinMaxScaler().fit(ROWS).transform(queries)
    predicted = KNeighborsClassifier().fit(cut(ROWS), LABELS).predict(scaled)
    assert predicted.blocks[1].compute().shape == (50,)
    with pytest.raises(OSError, match="was read"):
        predicted.compute()


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(x0=table.x0[::-1].to_numpy()),
        lambda table: table.assign(label=table.label.replace("b", "ab")),
        lambda table: table[1:],
    ],
    ids=["rows", "labels", "length"],
)
def test_a_shard_rebuilt_from_a_changed_source_is_an_error(client, tmp_path, change):
    path, table = (
        tmp_path / "table.pickle",
        as_frame(ROWS).assign(label=np.r_[["a", "b", "c"]][LABELS]),
    )
    table.to_pickle(path)
    lazy = dd.from_map(pd.read_pickle, [path], meta=table[:0])
    model = KNeighborsClassifier().fit(lazy.drop(columns="label"), lazy.label)
    change(table).to_pickle(path)
    (key,), ((home,),) = shards_of(model).keys, holders_of(shards_of(model))

    def lose(dask_worker):
        dask_worker.handle_stimulus(RemoveReplicasEvent(keys=[key], stimulus_id="lost"))

    client.run(lose, workers=[home])
    with pytest.raises(ValueError, match="source has changed"):
        model.predict(as_frame(ROWS))


def test_a_worker_killed_during_a_query_changes_no_answer(client, tmp_path):
    model = KNeighborsClassifier(7).fit(deal(client, ROWS), cut(LABELS))
    expected = knnx.KNeighborsClassifier(7).fit(ROWS, LABELS).predict_proba(ROWS)
    (victim,) = holders_of(shards_of(model))[0]
    mark, calls = tmp_path / "killed", []

    def die_in_the_second_search():
        calls.append(None)
        if len(calls) == 2 and get_worker().address == victim:
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    on_each_shard(model, lambda shard: before_each_search(shard, die_in_the_second_search))
    assert_same(model.predict_proba(cut(ROWS)), expected)
    assert mark.exists()
    client.wait_for_workers(2)
    assert victim not in client.nthreads()
    assert_same(model.predict_proba(ROWS), expected)
