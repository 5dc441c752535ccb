"""Fit, score, cross-validate and plot a conditional logit of travellers' choice of mode."""

from sklearn.model_selection import GridSearchCV, cross_val_score

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import load_travel_mode
from sklearn_choice.display import ActualVsPredictedDisplay, RocDisplay
from sklearn_choice.metrics import mcfadden_r2_scorer, veall_zimmermann_r2_scorer
from sklearn_choice.model_selection import CaseKFold

X, y = load_travel_mode(return_X_y=True)
model = ConditionalLogitClassifier(
    case="traveller", alternative="mode", formula="log(gcost) + wait | income + size"
).fit(X, y)
print(model.summary())

cv = CaseKFold(5, case="traveller", shuffle=True, random_state=0)
scores = cross_val_score(model, X, y, cv=cv, scoring=mcfadden_r2_scorer)
print(f"\nCross-validated McFadden R²: {scores.round(3)}, mean {scores.mean():.3f}")

alphas = [0, 0.01, 0.1]
search = GridSearchCV(model, {"alpha": alphas}, cv=cv, scoring=veall_zimmermann_r2_scorer).fit(X, y)
print("\nGrid search, by cross-validated Veall-Zimmermann R²:")
for alpha, score in zip(alphas, search.cv_results_["mean_test_score"], strict=True):
    print(f"  alpha={alpha:<5} {score:.3f}")
print(f"Best: {search.best_params_}")

RocDisplay.from_estimator(model, X, y).figure_.savefig("roc.png", dpi=150)
ActualVsPredictedDisplay.from_estimator(model, X, y).figure_.savefig("calibration.png", dpi=150)
print("\nSaved roc.png and calibration.png")
