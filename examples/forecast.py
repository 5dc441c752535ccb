"""From a wide survey table to a specification, values of time by income, and a forecast."""

import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold

from sklearn_choice import ConditionalLogitClassifier, long_to_wide, recalibrate
from sklearn_choice.datasets import load_travel_mode
from sklearn_choice.inspection import consumer_surplus, predicted_shares, willingness_to_pay
from sklearn_choice.metrics import mcfadden_r2_scorer


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}")


# The survey has one row per traveller, with columns such as vcost_air and travel_bus.
survey, choices = long_to_wide(
    *load_travel_mode(return_X_y=True), case="traveller", alternative="mode"
)

# Search: each formula is scored on travellers that its fit has not seen.
logit = ConditionalLogitClassifier(
    layout="wide", attributes=["vcost", "travel", "wait"], base_alternative="car"
)
formulas = [
    "vcost + travel + wait",
    "vcost + log(travel) + wait",
    "I(vcost / income) + log(travel) + wait",
    "vcost + travel:log(income) + wait",
    "vcost + log(travel) + wait + log(travel):log(income)",
]
folds = KFold(5, shuffle=True, random_state=0)
search = GridSearchCV(logit, {"formula": formulas}, cv=folds, scoring=mcfadden_r2_scorer)
search.fit(survey, choices)
show("Held-out McFadden R²", pd.Series(search.cv_results_["mean_test_score"], formulas))
print(search.best_estimator_.summary())

# Values of time. They differ between travellers, so they are means over the survey's rows.
income = pd.cut(survey["income"], [0, 25, 45, 100], labels=["low", "middle", "high"])
minute = willingness_to_pay(search, "travel", price="vcost", X=survey, by=income)
show("Willingness to pay for one more hour of travel, in dollars, by income", 60 * minute)

# The survey sought out people on planes, trains and buses. Move its constants to a market's shares.
market = recalibrate(search, survey, {"air": 0.14, "bus": 0.09, "car": 0.64, "train": 0.13})

# Forecast: trains take 20% less time.
faster = {("travel", "train"): lambda minutes: 0.8 * minutes}
show("Market shares with faster trains", predicted_shares(market, survey, faster))
show("Their worth per trip, in dollars", consumer_surplus(market, survey, faster, price="vcost"))
