"""A table with text, missing values and mixed units, in a Pipeline.

The model scales its inputs itself, so the pipeline only has to encode and impute.
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from randnet import ELMClassifier

# Made-up subscribers, who leave when a monthly plan is dear or when they often call support.
rng = np.random.default_rng(0)
rows = 2000
table = pd.DataFrame(
    {
        "plan": rng.choice(["monthly", "yearly", "student"], rows),
        "price": rng.uniform(5, 60, rows),
        "calls": rng.poisson(2, rows),
        "joined": rng.integers(1_500_000_000, 1_700_000_000, rows),
    }
)
unhappiness = (table.plan == "monthly") * (table.price - 25) / 6 + table.calls - 3
outcome = np.where(unhappiness + rng.logistic(size=rows) > 0, "leaves", "stays")
table[["plan", "price"]] = table[["plan", "price"]].mask(rng.random((rows, 2)) < 0.05)

columns = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["plan"]),
    remainder=SimpleImputer(add_indicator=True),
)
pipeline = make_pipeline(columns, ELMClassifier(random_state=0))
scores = cross_validate(pipeline, table, outcome, scoring=["accuracy", "neg_log_loss"])
print(f"Accuracy {scores['test_accuracy'].mean():.3f}; the commoner class alone gives", end=" ")
print(f"{np.mean(outcome == 'stays'):.3f}. Log loss {-scores['test_neg_log_loss'].mean():.3f}.")
