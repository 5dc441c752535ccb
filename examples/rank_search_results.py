"""Rank search results: clicks over 50,000 items, where most searches end without one."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from sklearn_choice import (
    ConditionalLogitClassifier,
    ConditionalLogitClassifierCV,
    add_outside_option,
)
from sklearn_choice.display import ActualVsPredictedDisplay, RegularizationPathDisplay, TopKDisplay
from sklearn_choice.metrics import log_likelihood_scorer, ndcg_scorer, reciprocal_rank_scorer
from sklearn_choice.model_selection import ByCase

N_ITEMS, N_BRANDS, N_SEARCHES, N_RESULTS, N_DAYS = 50_000, 500, 16_000, 8, 28


def simulate_log(rng):
    """Return a row for each result that a search showed, and whether it was clicked."""
    brand, log_price = rng.integers(N_BRANDS, size=N_ITEMS), rng.normal(3, 0.5, N_ITEMS)
    appeal = rng.normal(0, 0.6, N_BRANDS)[brand] + rng.normal(0, 0.6, N_ITEMS)
    # Each position draws on its own eighth of the catalogue, and a few items show very often.
    search, position = np.divmod(np.arange(N_SEARCHES * N_RESULTS), N_RESULTS)
    place = (position + search) % N_RESULTS
    item = place + N_RESULTS * (rng.random(len(search)) ** 4 * N_ITEMS / N_RESULTS).astype(int)
    log = pd.DataFrame(
        {
            "search": search,
            "day": search * N_DAYS // N_SEARCHES,
            "item": pd.Series(item).map("item {}".format),
            "brand": pd.Series(brand[item]).map("brand {}".format),
            "relevance": rng.normal(size=len(search)),
            "log_price": log_price[item],
            "log_position": np.log1p(position),
        }
    )
    utility = log.eval("relevance - 0.8 * log_price - 0.5 * log_position") + appeal[item]
    utility += rng.gumbel(size=len(log))
    leaving = rng.gumbel(size=N_SEARCHES)[search]
    return log, (utility == utility.groupby(search).transform("max")) & (utility > leaving)


log, clicked = simulate_log(np.random.default_rng(0))
print(f"{clicked.sum():,} of {N_SEARCHES:,} searches end in a click.")

# A row for leaving makes the searches without a click valid cases. The last week is the test.
X, y = add_outside_option(log, clicked, case="search")
past = X["day"] < N_DAYS - 7
train, test = (X[past], y[past]), (X[~past], y[~past])

# Every brand and item gets a coefficient, and only those are penalised. Each fold is scored on
# searches that come after its own, where new items count as average.
shared = ["relevance", "log_price", "log_position"]
ranker = ConditionalLogitClassifierCV(
    case="search",
    features=[*shared, "brand", "item"],
    penalty_weights=dict.fromkeys([*shared, "none"], 0),
    handle_unknown="ignore",
    alphas=np.geomspace(1e-2, 1e-4, 5),
    cv=ByCase(TimeSeriesSplit(2, test_size=2000), case="search", order="day"),
).fit(*train)
print(f"{len(ranker.coef_):,} coefficients, with alpha = {ranker.alpha_:.1g}.")

models = {
    "Without brands and items": ConditionalLogitClassifier(case="search", features=shared).fit(
        *train
    ),
    "With them": ranker,
}
scorers = {
    "log-likelihood": log_likelihood_scorer,
    "reciprocal rank": reciprocal_rank_scorer,
    "NDCG": ndcg_scorer,
}
scores = {title: [s(model, *test) for s in scorers.values()] for title, model in models.items()}
print(pd.DataFrame(scores, index=list(scorers)).round(3))

# Serving: order one search's results by their chance of a click, were each in first place.
results = log[log["search"] == N_SEARCHES - 1].assign(log_position=0.0)
results = add_outside_option(results, case="search", case_specific=["day"])
results["chance"] = ranker.predict_proba(results)[:, 1]
print(results.sort_values("chance", ascending=False)[["item", "none", "chance"]].round(3))

path = RegularizationPathDisplay.from_estimator(ranker, terms=["brand", "item"])
path.figure_.savefig("penalty_path.png")
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
for title, model in models.items():
    TopKDisplay.from_estimator(model, *test, name=title, ax=left)
    ActualVsPredictedDisplay.from_estimator(model, *test, name=title, ax=right)
figure.savefig("ranking.png")
