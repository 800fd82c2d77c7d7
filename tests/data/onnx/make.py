"""Exports tiny classifiers, and records their libraries' own probabilities in expected.npz.

Made with scikit-learn 1.9.1, skl2onnx 1.20, XGBoost 3.2, LightGBM 4.7, onnxmltools 1.16,
hipe4ml 0.0.21, hipe4ml_converter 0.0.8 and torch 2.13. Run it in this folder.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxmltools
import pandas as pd
import torch
from hipe4ml.model_handler import ModelHandler
from hipe4ml_converter.h4ml_converter import H4MLConverter
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

NAMES = ["p", "n_hits", "dedx", "beta"]
random = np.random.default_rng(0)
species = random.integers(0, 3, 600)
y = (species == 1).astype(int)
X = random.normal([1, 30, 1, 0.9], [0.3, 5, 0.2, 0.05], (600, 4))
X = (X + np.outer(y, [-0.2, 3, 0.3, 0.05]) + np.outer(species, [0.1, 0, 0, 0])).astype(np.float32)
X[:, 1] = X[:, 1].round()
gappy = X.copy()
gappy[random.random(600) < 0.1 + 0.3 * y, 3] = np.nan
frame = pd.DataFrame(X, columns=NAMES).astype({"n_hits": np.int64})
expected = {"whole": X[:100], "gappy": gappy[:100]}


def keep(name, model, probabilities):
    for node in model.graph.node:
        del node.metadata_props[:]  # torch's have paths
    Path(f"{name}.onnx").write_bytes(model.SerializeToString())
    expected[name] = np.asarray(probabilities)[:100]


def sklearn(name, model, inputs=X, labels=y, column=1, **options):
    exported = to_onnx(model.fit(inputs, labels), inputs[:1], options=options or None)
    keep(name, exported, model.predict_proba(inputs)[:, column])


small = {"n_estimators": 5, "max_depth": 3, "random_state": 0}
net = MLPClassifier((5,), max_iter=100, learning_rate_init=0.02, random_state=0)
words = np.array(["pion", "electron", "kaon"])[species]
sklearn("forest", RandomForestClassifier(**small))
sklearn("neighbours", KNeighborsClassifier(3), X[:120], y[:120])
sklearn("forest_nan", RandomForestClassifier(**small), gappy)
sklearn("boosting", GradientBoostingClassifier(**small), labels=2 * y - 1, zipmap=False)
sklearn("double", make_pipeline(StandardScaler(), net), X.astype(float), zipmap=False)
sklearn("imputed", make_pipeline(SimpleImputer(), StandardScaler(), net), gappy)
sklearn("species", make_pipeline(StandardScaler(), LogisticRegression()), labels=words, column=0)
scaled = ColumnTransformer(
    [("scaled", StandardScaler(), ["p", "dedx", "beta"]), ("hits", StandardScaler(), ["n_hits"])]
)
sklearn("named", make_pipeline(scaled, LogisticRegression()), frame)

matrix = [("input", FloatTensorType([None, 4]))]
for name, model, convert in (
    ("xgboost", XGBClassifier(**small, n_jobs=1), onnxmltools.convert_xgboost),
    ("lightgbm", LGBMClassifier(**small, n_jobs=1, verbose=-1), onnxmltools.convert_lightgbm),
):
    exported = convert(model.fit(gappy, y), initial_types=matrix)
    keep(name, exported, model.predict_proba(gappy)[:, 1])

table = pd.DataFrame(gappy, columns=NAMES)
for name, labels in ("hipe4ml", y), ("hipe4ml_species", species):
    handler = ModelHandler(XGBClassifier(n_jobs=1), NAMES, small)
    handler.train_test_model([table, labels, table, labels], multi_class_opt="ovo")
    probabilities = handler.predict(table, output_margin=False).reshape(600, -1)
    column = probabilities[:, min(1, probabilities.shape[1] - 1)]
    keep(name, H4MLConverter(handler).convert_model_onnx(1), column)

torch.manual_seed(0)
layers = torch.nn.Linear(4, 5), torch.nn.ReLU(), torch.nn.Linear(5, 1), torch.nn.Sigmoid()
two = torch.nn.Linear(5, 2)
rows = torch.from_numpy(X)
for name, own, probabilities in (
    ("torch", layers, lambda out: out[:, 0]),
    ("torch_logit", layers[:-1], lambda out: out.sigmoid()[:, 0]),
    ("torch_two_logits", (*layers[:2], two), lambda out: out.softmax(1)[:, 1]),
):
    model = torch.nn.Sequential(*own).eval()
    torch.onnx.export(model, (rows[:1],), f"{name}.onnx", external_data=False, verbose=False)
    keep(name, onnx.load(f"{name}.onnx"), probabilities(model(rows)).detach())
np.savez_compressed("expected.npz", **expected)
