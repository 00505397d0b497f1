"""Time randnet and its peers. Run it with nothing else running."""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks.data import add_data_option
from benchmarks.report import print_machine
from benchmarks.speed import everyday, fits, outputs, precision, predictions
from benchmarks.speed.jobs import Job, load_job
from benchmarks.speed.measure import Timing


def draw(results: dict[str, dict[str, Timing]], titles: list[str], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(
        1, len(results), figsize=(10.5, 2.1), sharey=True, squeeze=False, layout="constrained"
    )
    for ax, title, timings in zip(axes[0], titles, results.values(), strict=True):
        labels = ["randnet, at its defaults", "alpha given, no probabilities"]
        peers = [name for name in fits.PEERS if name in timings]
        labels += [f"{name}, ridge" for name in peers]
        seconds = [timings[name].median for name in (fits.AUTOMATIC, fits.OURS, *peers)]
        colours = ["tab:blue", "lightsteelblue"] + ["0.7"] * len(peers)
        bars = ax.barh(labels[::-1], seconds[::-1], color=colours[::-1])
        ax.bar_label(bars, fmt="%.1f s", padding=3)
        ax.set(title=title, xticks=[], xlim=(0, 1.4 * max(seconds)))
        ax.title.set_fontsize(10)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    results: dict[str, dict[str, Timing]] = {}
    titles: list[str] = []

    def against_peers(job: Job) -> None:
        titles.append(f"{len(job.X):,} x {job.X.shape[1]}\n{job.width:,} units")
        results[job.name] = fits.against_peers(job, options.rounds, options.brief)

    def job(name: str) -> Job:
        return load_job(name, options.data)

    parts: dict[str, Callable[[], None]] = {
        "tall": lambda: against_peers(job("tall")),
        "dense": lambda: against_peers(job("dense")),
        "long": lambda: against_peers(job("long")),
        "wide": lambda: against_peers(job("wide")),
        "everyday": lambda: everyday.against_peers(options.data, options.rounds, options.brief),
        "rows": lambda: everyday.by_rows(options.rounds),
        "cores": lambda: everyday.on_many_cores(options.data, options.rounds),
        "busy": lambda: everyday.beside_a_busy_process(options.data, options.rounds),
        "sets": lambda: fits.instruction_sets(
            map(job, ("tall", "dense", "long", "wide")), options.rounds
        ),
        "readout": lambda: fits.wide_readout(job("tall"), options.rounds),
        "precision": lambda: precision.against_float64(options.data),
        "bibtex": lambda: fits.many_outputs(job("bibtex"), options.rounds),
        "corel5k": lambda: fits.many_outputs(job("corel5k"), options.rounds),
        "each": lambda: outputs.an_alpha_each(options.rounds),
        "lowrank": lambda: outputs.low_rank(options.rounds),
        "classes": lambda: outputs.many_classes(options.rounds),
        "stream": outputs.small_batches,
        "recipe": lambda: fits.papers_recipe(job("wide")),
        "cvxpy": lambda: fits.small_nuclear(options.rounds),
        "defaults": lambda: fits.small_default(options.rounds),
        "batch": lambda: predictions.batch([job("dense"), job("tall")], options.rounds),
        "row": lambda: predictions.one_row(options.rounds),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--brief", action="store_true", help="compare with NumPy alone")
    parser.add_argument("--picture", type=Path, help="where to draw the comparison with the peers")
    add_data_option(parser)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown parts: {sorted(unknown)}")
    print_machine()
    for name in dict.fromkeys(options.parts or parts):
        parts[name]()
    if results:
        fits.print_comparison(results)
    if options.picture and results:
        draw(results, titles, options.picture)


if __name__ == "__main__":
    main()
