"""Fits on Parquet files with a Dask cluster. Needs `pip install 'randnet[dask]'`.

For a real cluster, connect `Client` to its scheduler and read from storage that its workers share.
"""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client, LocalCluster
from sklearn.datasets import make_friedman1

import randnet.dask
from randnet import ELMRegressor

COLUMNS = [f"x{number}" for number in range(8)]


def make_table(seed: int) -> pd.DataFrame:
    X, y = make_friedman1(10_000, len(COLUMNS), noise=1.0, random_state=seed)
    return pd.DataFrame(X, columns=COLUMNS).assign(target=y)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster),
    ):
        for seed in range(10):
            make_table(seed).to_parquet(Path(folder, f"part.{seed}.parquet"))
        table = dd.read_parquet(folder)
        train, test = table.partitions[:8], table.partitions[8:]

        model = ELMRegressor(n_hidden=300, random_state=0)
        randnet.dask.fit(model, train[COLUMNS], train["target"])

        predictions = randnet.dask.predict(model, test[COLUMNS])  # lazy
        errors = predictions.compute() - test["target"].compute().to_numpy()
        print(f"Test error {errors.std():.2f}, of which the noise is 1.00")

    # The fitted model needs no cluster.
    new = make_table(seed=10)
    print(f"R2 on new rows: {model.score(new[COLUMNS], new['target']):.3f}")


if __name__ == "__main__":
    main()
