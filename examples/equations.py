"""Solves Burgers' equation, in which a wave steepens as it spreads, and writes equations.png."""

import matplotlib.pyplot as plt
import numpy as np

from randnet import solve_equations

rng = np.random.default_rng(0)
inside, start, ends = (rng.random((count, 2)) for count in (2000, 200, 200))  # x and t
start[:, 1], ends[:, 0] = 0, ends[:, 0].round()
model = solve_equations(
    [
        (inside, lambda x, u: u(1) + u() * u(0) - 0.1 * u(0, 0)),
        (start, lambda x, u: u() - np.sin(np.pi * x[:, 0])),
        (ends, lambda x, u: u()),
    ],
    random_state=0,
)
print(f"{model.n_hidden_} units, with a residual of {model.residual_:.0e}")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
places = np.linspace(0, 1, 200)
for time in (0, 0.25, 0.5, 1):
    points = np.column_stack([places, np.full(200, time)])
    left.plot(places, model.predict(points), label=f"t = {time}")
    right.plot(places, model.derivative(points, 0))
left.set(xlabel="x", ylabel="u")
right.set(xlabel="x", ylabel="du/dx")
left.legend(fontsize=8)
plt.savefig("equations.png", dpi=90)
