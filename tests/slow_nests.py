"""Nested logits by their textbook formula, for wide arrays of utilities."""

import numpy as np
import pandas as pd
from scipy import optimize


def generate(members, scale, exponentials, values, name=None):
    """Return a nest's generating function, and each alternative's probability within it."""
    parts = []
    for member in members:
        if isinstance(member, dict):
            parts += [
                generate(inner, values.get(("lambda", key), scale), exponentials, values, key)
                for key, inner in member.items()
            ]
        else:
            share = values.get((f"allocation.{name}", member), 1.0)
            parts.append((share * exponentials[:, member], np.eye(exponentials.shape[1])[member]))
    powers = [np.power(size, 1 / scale, where=size > 0, out=0 * size) for size, _ in parts]
    total = sum(powers)
    divisor = np.where(total > 0, total, 1.0)
    proba = sum((power / divisor)[:, None] * p for power, (_, p) in zip(powers, parts, strict=True))
    return (total > 0) * divisor**scale, proba


def listed(members):
    for member in members:
        if isinstance(member, dict):
            for inner in member.values():
                yield from listed(inner)
        else:
            yield member


def slow_nested(nests, utility, values):
    """Return the log-sums and probabilities of wide utilities, which are -inf if absent."""
    alone = set(range(utility.shape[1])) - set(listed([nests]))
    total, proba = generate([nests, *alone], 1.0, np.exp(utility), values)
    return np.log(total), proba


class Market:
    """Choices among uneven sets, with the columns a and b and two or three surveys."""

    def __init__(self, nests, truth, n_cases, n_labels=5, seed=0):
        rng = np.random.default_rng(seed)
        self.nests, self.truth = nests, {("a", ""): 1.0, ("b", ""): -0.5} | truth
        size = rng.integers(3, n_labels + 1, (n_cases, 1))
        self.offered = rng.permuted(np.arange(n_labels) < size, axis=1)
        self.a, self.b = rng.normal(size=(2, n_cases, n_labels))
        self.survey = rng.choice(["p", "q", "r"], n_cases)
        self.chosen = (self.proba(self.truth).cumsum(axis=1) < rng.random((n_cases, 1))).sum(axis=1)
        case, alt = rng.permutation(np.argwhere(self.offered)).T
        columns = {"a": self.a[case, alt], "b": self.b[case, alt], "survey": self.survey[case]}
        self.X = pd.DataFrame({"case": case, "alt": alt} | columns)
        self.y = self.chosen[case] == alt

    def utility(self, values):
        constants = [values.get(("const", label), 0.0) for label in range(self.a.shape[1])]
        utility = constants + values["a", ""] * self.a + values["b", ""] * self.b
        for level in "qr":
            utility[self.survey == level] *= values.get((f"scale.survey={level}", ""), 1.0)
        return np.where(self.offered, utility, -np.inf)

    def proba(self, values):
        return slow_nested(self.nests, self.utility(values), values)[1]

    def log_likelihood(self, values):
        return np.log(self.proba(values)[np.arange(len(self.chosen)), self.chosen]).sum()

    def maximum(self, start, bounds=None, follow=lambda values: {}):
        """Maximise over the terms of `start`; `follow` gives the other terms from those."""

        def values_at(point):
            values = dict(zip(start, point, strict=True))
            return values | follow(values)

        def loss(point):
            return -self.log_likelihood(values_at(point))

        limits = [(bounds or {}).get(term, (None, None)) for term in start]
        found = optimize.minimize(
            lambda point: loss(point) / 200,
            list(start.values()),
            method="SLSQP",
            bounds=limits,
            options={"ftol": 1e-13},
        )
        return values_at(found.x), -loss(found.x), lambda: errors_at(loss, found.x)


def errors_at(loss, point, step=1e-4):
    def slope(at, u):
        return (loss(at + u) - loss(at - u)) / (2 * step)

    steps = step * np.eye(len(point))
    changes = [[slope(point + v, u) - slope(point - v, u) for v in steps] for u in steps]
    return np.sqrt(np.linalg.inv(np.array(changes) / (2 * step)).diagonal())
