"""Which script measures each block of figures in the manual."""

from dataclasses import dataclass, field

_AVX2 = {
    "RANDNET_ISA": "v3",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# aeon needs older versions of NumPy and pandas, so the Makefile installs it apart.
_AEON = {"PYTHONPATH": "build/aeon"}


@dataclass(frozen=True)
class Part:
    """`command` follows `python -m benchmarks.`; {data} and {docs} stand for those folders."""

    command: str
    environment: dict[str, str] = field(default_factory=dict)
    only_by_name: bool = False


PARTS = {
    "fits": Part("speed tall dense long wide --data {data} --picture {docs}/images/speed.png"),
    "everyday": Part("speed everyday --data {data}"),
    "everyday-avx2": Part("speed everyday --brief --data {data}", _AVX2),
    "rows": Part("speed rows"),
    "cores": Part("speed cores --data {data}"),
    "busy": Part("speed busy --data {data}"),
    # Another CPU would replace the table by one with fewer sets.
    "instruction-sets": Part("speed sets --rounds 5 --data {data}", only_by_name=True),
    "other-fits": Part("speed readout bibtex corel5k cvxpy defaults --data {data}"),
    "precision": Part("speed precision --data {data}"),
    "prediction": Part("speed batch row --data {data}"),
    "low-rank": Part("speed lowrank --rounds 1"),
    "alpha-per-target": Part("speed each --rounds 1"),
    "classes": Part("speed classes --rounds 1"),
    "small-batches": Part("speed stream"),
    "long-stream": Part("scaling stream"),
    "dask": Part("scaling dask"),
    "series-speed": Part("series one many", _AEON),
    "real-tables": Part("accuracy real --data {data}"),
    # It takes half an hour, and no change to randnet can move its figures.
    "catboost": Part("accuracy catboost --data {data}", only_by_name=True),
    "other-models": Part("accuracy others --data {data}"),
    "text": Part("accuracy text --data {data}"),
    "levels-and-trends": Part("accuracy made-up"),
    "contributions": Part("accuracy contributions --data {data}"),
    "million-rows": Part("accuracy million"),
    "small-tables": Part("accuracy tables --data {data}", _ONE_THREAD),
    "networks": Part("accuracy networks --data {data}", _ONE_THREAD),
    "series": Part("series archive --data {data}", _AEON),
    "images": Part("images --data {data}"),
    "digits": Part("accuracy digits --data {data}"),
    "outputs": Part("accuracy outputs --data {data}"),
    "missing-targets": Part("accuracy missing --data {data}"),
    "log-loss": Part("accuracy log-loss --data {data}"),
    "counts": Part("accuracy counts --data {data}"),
    "quantiles": Part("accuracy quantiles --data {data}"),
    "outliers": Part("accuracy outliers --data {data}"),
    "intervals": Part("accuracy intervals --data {data}"),
    "collections": Part("accuracy collections --data {data}"),
    "many-series": Part("accuracy many-series"),
    "forecasts": Part("accuracy forecasts --data {data}"),
    "equations": Part("accuracy equations"),
    "windows": Part("accuracy windows --data {data}"),
}
