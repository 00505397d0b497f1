"""Measures a long stream, and a Dask cluster, against a fit in memory.

python -m benchmarks.scaling stream [--rows 10000000] [--width 1000] [--chunk 10000]
python -m benchmarks.scaling dask [--rows 1200000] [--width 1000] [--chunk 50000]
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.data import Arrays
from benchmarks.report import print_machine, print_table
from randnet import ELMClassifier

COLUMNS = 20
CLASSES = 4
# The in-memory rate is taken in this many slices, spaced through the stream, so that a machine
# whose speed drifts treats both alike.
SLICES = 5


def make_rows(rng: np.random.Generator, rows: int) -> Arrays:
    X = rng.standard_normal((rows, COLUMNS))
    scores = X[:, :CLASSES] + 0.5 * X[:, CLASSES : 2 * CLASSES] ** 2
    return X, (scores + 0.3 * rng.standard_normal(scores.shape)).argmax(axis=1)


def seconds(action: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def stream(rows: int, width: int, chunk: int) -> None:
    """Both rates leave out the making of the rows, and the solve."""
    rng = np.random.default_rng(0)
    model = ELMClassifier(width, random_state=0)
    slice_rows = min(25 * chunk, rows // SLICES)
    streamed, in_memory = [], []
    for calls in np.array_split(np.arange(0, rows, chunk), SLICES):
        sizes = np.minimum(chunk, rows - calls)
        spent = sum(seconds(model.partial_fit, *make_rows(rng, size)) for size in sizes)
        streamed.append((sizes.sum(), spent))
        # One call on a new model does all that `fit` does before it solves.
        whole = ELMClassifier(layer=model.layer_, precision=model.precision_)
        in_memory.append((slice_rows, seconds(whole.partial_fit, *make_rows(rng, slice_rows))))
    del whole
    before_solve = peak_megabytes()
    solve = seconds(lambda: model.alpha_)
    accuracy = model.score(*make_rows(rng, 20_000))

    sums = np.array([streamed, in_memory], dtype=float)  # way, slice, (rows, seconds)
    rates = sums[..., 0].sum(axis=1) / sums[..., 1].sum(axis=1)
    shares = np.divide(*(sums[..., 0] / sums[..., 1]))
    print_table(
        ["Stream", f"{rows:,} x {COLUMNS}, width {width:,}, {model.precision_}"],
        [
            [f"Rows a second, {chunk:,} a call", f"{rates[0]:,.0f}"],
            [f"Rows a second, {slice_rows:,} in memory", f"{rates[1]:,.0f}"],
            ["Share of the in-memory rate", f"{rates[0] / rates[1]:.1%}"],
            ["Range of that share over the slices", f"{shares.min():.1%} to {shares.max():.1%}"],
            ["Peak resident memory before the solve", f"{before_solve:.0f} MB"],
            ["Peak resident memory in all", f"{peak_megabytes():.0f} MB"],
            ["Choosing alpha, calibrating and solving", f"{solve:.1f} s"],
            ["Accuracy on new rows", f"{accuracy:.3f}"],
        ],
    )


def cluster(rows: int, width: int, chunk: int) -> None:
    """Both times are of a whole fit, on rows that are already in memory."""
    import dask.array as da
    from dask.distributed import Client, LocalCluster, wait

    import randnet.dask

    def block(number: int, size: int) -> Any:
        return np.column_stack(make_rows(np.random.default_rng(number), size))

    def sent(dask_worker: Any) -> int:
        return int(dask_worker.transfer_outgoing_bytes_total)

    sizes = np.minimum(chunk, rows - np.arange(0, rows, chunk)).tolist()
    table = np.concatenate([block(number, size) for number, size in enumerate(sizes)])
    local, remote = (ELMClassifier(width, random_state=0, n_jobs=2) for _ in range(2))
    local_time = seconds(local.fit, table[:, :-1], table[:, -1])

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as workers,
        Client(workers) as client,
    ):
        made = da.map_blocks(
            lambda block_id: block(block_id[0], sizes[block_id[0]]),
            chunks=(tuple(sizes), (COLUMNS + 1,)),
            meta=table[:0],
        ).persist()
        wait(made)
        client.run(lambda: randnet.dask.__name__)  # the workers' imports are no part of a fit
        remote_time = seconds(randnet.dask.fit, remote, made[:, :-1], made[:, -1])
        most_sent = max(client.run(sent).values())

    X, _ = make_rows(np.random.default_rng(len(sizes)), 20_000)
    difference = np.abs(remote.decision_function(X) - local.decision_function(X)).max()
    print_table(
        ["Dask", f"{rows:,} x {COLUMNS}, width {width:,}, {remote.precision_}"],
        [
            ["Local fit, two threads", f"{local_time:.1f} s"],
            [f"Two one-thread workers, {len(sizes)} partitions", f"{remote_time:.1f} s"],
            ["Share of the local rate", f"{local_time / remote_time:.1%}"],
            ["Most sent by one worker, by Dask's count", f"{most_sent / 1e6:.0f} MB"],
            ["Largest difference in a score", f"{difference:.0e}"],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    for name, run, rows, chunk in (
        ("stream", stream, 10_000_000, 10_000),
        ("dask", cluster, 1_200_000, 50_000),
    ):
        command = commands.add_parser(name)
        command.add_argument("--rows", type=int, default=rows)
        command.add_argument("--width", type=int, default=1000)
        command.add_argument("--chunk", type=int, default=chunk, help="rows a call or partition")
        command.set_defaults(run=run)
    options = parser.parse_args()
    if options.rows < SLICES * options.chunk:
        parser.error(f"--rows must be at least {SLICES} chunks")
    print_machine()
    options.run(options.rows, options.width, options.chunk)


if __name__ == "__main__":
    main()
