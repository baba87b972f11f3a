"""What a model of a table has learned, judged on rows that it has not seen.

Data: the strength of concrete, measured by I-Cheng Yeh.
"""

from pathlib import Path

import pandas as pd
from matplotlib import pyplot
from sklearn.model_selection import train_test_split

from radonfit import RadonRegressor, plot

table = pd.read_csv(Path(__file__).parent.parent / "data/concrete.csv")
table = table.rename(columns={"strength": "strength, MPa", "age": "age, days"})
train, test = train_test_split(table, random_state=0)
y, observed = train.pop("strength, MPa"), test.pop("strength, MPa")
model = RadonRegressor().fit(train, y)

figure, axes = pyplot.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
plot.observed(model, test, observed, ax=axes[0])
plot.importance(model, ax=axes[1])
plot.dependence(model, train, "age, days", ax=axes[2])
figure.savefig("concrete.png", dpi=80)
