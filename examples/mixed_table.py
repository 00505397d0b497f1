"""A table with text, dates, an ID and missing values, taken as it is."""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from randnet import ELMClassifier

# Made-up subscribers, who leave when a monthly plan is dear or when they often call support.
rng = np.random.default_rng(0)
rows = 4000
table = pd.DataFrame(
    {
        "customer": [f"C{number:05}" for number in range(rows)],
        "plan": rng.choice(["monthly", "yearly", "student"], rows),
        "price": rng.uniform(5, 60, rows),
        "calls": rng.poisson(2, rows),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D"),
    }
)
unhappiness = (table.plan == "monthly") * (table.price - 25) / 6 + table.calls - 3
outcome = np.where(unhappiness + rng.logistic(size=rows) > 0, "leaves", "stays")
table[["plan", "price"]] = table[["plan", "price"]].mask(rng.random((rows, 2)) < 0.05)

X, X_test, y, y_test = train_test_split(table, outcome, random_state=0)
model = ELMClassifier(layer="table", random_state=0).fit(X, y)
print(f"Accuracy {model.score(X_test, y_test):.3f}; the commoner class alone gives", end=" ")
print(f"{np.mean(y_test == 'stays'):.3f}.")
print(f"Log loss {log_loss(y_test, model.predict_proba(X_test)):.3f}. Importances:")
print(pd.Series(model.feature_importances_, table.columns).round(2).to_string())
