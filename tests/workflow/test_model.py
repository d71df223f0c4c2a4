import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
import oracle
from knnx.workflow.fitting import space
from workflow_cases import fruit, labelled_frames, metric_settings


def test_model_on_numbers_is_the_scaler_and_the_classifier():
    X, X_test, y, _ = knnx.train_test_split(*knnx.load_red_wine_quality(), random_state=1)
    scaler = knnx.MinMaxScaler().fit(X)
    steps = knnx.KNeighborsClassifier(7, weights="distance").fit(scaler.transform(X), y)
    model = knnx.Model(7, weights="distance", include_ties=False).fit(X, y)
    assert model.predict(X_test).tolist() == steps.predict(scaler.transform(X_test)).tolist()
    assert (model.predict_proba(X_test) == steps.predict_proba(scaler.transform(X_test))).all()


@given(labelled_frames(), metric_settings())
def test_every_way_of_asking_gives_one_answer(frames, settings):
    X, y = frames
    model = knnx.Model(3, weights="distance", **settings).fit(X, y, features=list(X))
    predicted = model.predict(X).tolist()
    assert [model.predict_one(row) for row in X.to_dict("records")] == predicted
    assert model.explain(X.iloc[0]).prediction == model.predict(X[:1])[0] == predicted[0]
    shares = model.predict_proba(X)
    won = shares[np.arange(len(X)), model.classes_.searchsorted(predicted)]
    assert (won == shares.max(axis=1)).all()


def test_batches_change_nothing(monkeypatch):
    X, y = knnx.load_wine()
    model = knnx.Model().fit(X[::2], y[::2])
    whole = model.predict_proba(X)
    monkeypatch.setattr(space, "BATCH_CELLS", 500)
    assert (model.predict_proba(X) == whole).all()


def test_test_rows_do_not_leak_into_the_scaling():
    model = knnx.Model(1).fit([[0, 0], [1, 1]], [0, 1])
    assert model.predict([[0.9, 0.3], [100, 0]])[0] == 1


def test_gaps_are_filled_by_the_training_median():
    model = knnx.Model(1).fit([[0, 0], [5, 0], [20, 0]], ["low", "middle", "high"])
    assert model.predict([[np.nan, 0], [20, 0], [20, 0], [20, 0]])[0] == "middle"


def test_columns_are_aligned_by_name():
    X = pd.DataFrame({"h": [0, 10], "w": [10, 0]})
    model = knnx.Model(1).fit(X, ["wide", "tall"])
    assert model.predict(X[["w", "h"]].assign(extra=1)).tolist() == ["wide", "tall"]
    with pytest.raises(ValueError, match=r'lacks 1 column .*"w"'):
        model.predict(X[["h"]])


@pytest.mark.parametrize(
    "labels",
    [["None", "Mild"], ["01", "02"], [-1, 10**12], [True, False], pd.Categorical(["z", "a"])],
)
def test_labels_come_back_as_given(labels):
    model = knnx.Model(1).fit([[0], [1]], labels)
    assert model.predict([[0], [1]]).tolist() == list(labels)
    assert type(model.predict_one([0])) is type(next(iter(labels)))


@given(
    labelled_frames(),
    metric_settings() | st.just({"metric": "learned"}),
    st.sampled_from(["uniform", "distance", "kernel"]),
    st.sampled_from([{}, {"class_weight": "balanced"}, {"task": "regression"}]),
    st.randoms(use_true_random=False),
)
@pytest.mark.filterwarnings("ignore:.*training lacked")
def test_the_order_of_the_training_rows_changes_no_answer(frames, settings, weights, more, random):
    X, y = frames
    if "colour" in X:
        X["colour"] = X["colour"].astype(object)  # so that the reader numbers the levels
    is_regression = "task" in more
    y = pd.Series(np.sqrt(np.arange(len(X)))) if is_regression else y
    rows, answers = list(range(2, len(X))), []
    for order in rows, random.sample(rows, len(rows)):
        model = knnx.Model(3, weights=weights, **settings, **more)
        kinds = {"features": list(X), "categorical": list({"colour"} & set(X))}
        model.fit(X.iloc[order], y.iloc[order], **kinds)
        numbers = model.predict_interval(X, 0.5) if is_regression else model.predict_proba(X)
        answers.append((model.predict(X).tolist(), numbers.tobytes()))
    assert answers[0] == answers[1]


def test_rows_that_tie_share_the_vote():
    rows = [("low", "no")] * 30 + [("high", "no"), ("low", "yes")] * 10 + [("high", "yes")] * 30
    table, queries = pd.DataFrame(rows, columns=["tier", "renewed"]), {"tier": ["low", "high"]}
    for model in knnx.tune(table).model, knnx.Model().fit(table):
        assert model.predict(pd.DataFrame(queries)).tolist() == ["no", "yes"]
        assert model.predict_proba(pd.DataFrame(queries)).tolist() == [[0.75, 0.25], [0.25, 0.75]]
    explanation = model.explain({"tier": "high"})
    assert explanation.n_voters == 40 and explanation.neighbors["exact"].all()
    assert explanation.neighbors["vote"].tolist() == pytest.approx([1 / 40] * 40)
    assert knnx.Model(include_ties=False).fit(table).predict_one({"tier": "high"}) == "no"


def test_a_column_weight_multiplies_its_term():
    X, row = pd.DataFrame({"area": [0, 1], "kind": ["a", "b"]}), {"area": 0.25, "kind": "b"}
    assert knnx.Model(1).fit(X, ["p", "q"]).predict_one(row) == "q"
    model = knnx.Model(1, column_weights={"Area": 4, "kind": 0.25}).fit(X, ["p", "q"])
    assert model.column_weights_ == {"area": 4, "kind": 0.25}
    assert model.explain(row).neighbors["distance"].to_dict() == {0: 0.5**0.5}
    assert model.explain(row).shares.to_numpy().tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("class_weight", "share"),
    [(None, 1 / 5), ("sqrt", 1 / 3), ("balanced", 1 / 2), ({1: 12}, 3 / 4)],
)
def test_class_weights(class_weight, share):
    model = knnx.Model(5, class_weight=class_weight).fit(np.arange(5)[:, None], [0, 0, 1, 0, 0])
    assert model.predict_proba([[2]])[0, 1] == pytest.approx(share)


def test_a_training_row_can_be_kept_from_its_own_vote():
    X, y = np.array([[0], [0], [1], [5], [7]]), np.array(list("abbcc"))
    model = knnx.Model(1).fit(X, y)
    assert model.predict([*X, [1.1], [1]], leave_one_out=True).tolist() == list("baaccbb")
    assert model.score(X[::-1], y[::-1], leave_one_out=True) == 2 / 5
    assert model.score(X, y) == 4 / 5


def test_a_frame_of_one_row_is_read_like_a_longer_one():
    X, y = fruit()
    model = knnx.Model().fit(X, y)
    assert [model.predict(X[at : at + 1])[0] for at in X.index] == model.predict(X).tolist()
    with pytest.raises(ValueError, match='row 0, column "weight"'):
        model.predict(X[:1].assign(weight="heavy"))
    with pytest.warns(UserWarning, match="pink"):
        model.predict(X[:1].assign(colour="pink"))


def test_categories_cannot_ask_for_any_amount_of_memory():
    X = pd.DataFrame({"code": pd.Categorical(np.arange(100_000) % 9000)})
    with pytest.raises(ValueError, match=r'7 GB\. Leave out "code"'):
        knnx.Model().fit(X, np.arange(100_000) % 7, features=["code"])


def test_vote_ties():
    X, y = [[1], [9]], ["z", "a"]
    assert knnx.Model(2).fit(X, y).predict_one([1.5]) == "a"
    assert knnx.Model(2, ties="nearest").fit(X, y).predict_one([1.5]) == "z"


def test_one_row_may_come_in_any_form():
    X, y = fruit()
    model = knnx.Model(1).fit(X, y)
    row = {"colour": "yellow", "weight": 118}
    for form in (row, pd.Series(row), pd.DataFrame([row]), [118, "yellow"], [[118, "yellow"]]):
        assert model.predict_one(form) == model.explain(form).prediction == "banana"
    with pytest.raises(ValueError, match="One row is needed"):
        model.predict_one(X)


def test_an_unseen_category_is_reported():
    model, row = knnx.Model(1).fit(*fruit()), {"weight": 11, "colour": "purple"}
    for predict in (model.predict_one, lambda row: model.predict([row])[0]):
        with pytest.warns(UserWarning, match='"purple", which training lacked') as caught:
            assert predict(row) == "cherry"
        assert caught[0].filename == __file__


def test_a_row_with_nothing_to_go_on():
    X, y = fruit()
    X.loc[2] = np.nan, None
    model = knnx.Model().fit(X, y)
    assert "Left out 1 row with every feature missing (row 2)." in model.notes_
    with pytest.raises(ValueError, match="row 2: every feature is missing"):
        model.predict(X)
    for ask in (model.predict_one, model.explain):
        with pytest.raises(ValueError, match="nothing to go on"):
            ask(X.iloc[2])


def test_no_queries():
    X, y = fruit()
    model = knnx.Model().fit(X, y)
    assert model.predict(X[:0]).shape == (0,)
    assert model.predict_proba(X[:0]).shape == (0, 3)


def test_score_takes_labels_or_finds_their_column():
    X, y = fruit()
    table = X.assign(fruit=y)
    model = knnx.Model().fit(table)
    assert model.score(X, y) == model.score(table) == np.mean(model.predict(X) == y) < 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 9}, "k=9: there are 8 training rows"),
        ({"n_neighbors": 0}, "k=0"),
        ({"n_neighbors": 2.5}, "k=2.5"),
        ({"metric": "haversine"}, "metric must be one of"),
        ({"p": 1}, 'needs metric="minkowski"'),
        ({"include_ties": "no"}, "must be True or False"),
        ({"column_weights": {"size": 2}}, 'names "size", but the features are "weight"'),
        ({"column_weights": {"weight": -1}}, "A weight is 0, or"),
        ({"column_weights": {"weight": 0, "colour": 0}}, "some column a weight above 0"),
        ({"column_weights": [1, 2]}, "must be weights by name"),
        ({"class_weight": {"pear": 2}}, 'any of "apple"'),
        ({"metric": "learned", "scaling": "rank"}, "Omit scaling="),
        ({"metric": "minkowski", "p": 0}, "above 0"),
        ({"weights": "heavy"}, "weights must be one of"),
        ({"ties": "last"}, "ties must be one of"),
        ({"n_jobs": 0}, "n_jobs=? must be"),
    ],
)
def test_a_failed_fit_leaves_the_old_model_whole(settings, message):
    X, y = fruit()
    model = knnx.Model(1).fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(X, y)
    assert model.predict(X).tolist() == y.tolist()


def test_use_before_fit():
    with pytest.raises(ValueError, match="not fitted"):
        knnx.Model().predict([[1]])


def test_the_model_owns_its_rows():
    X, y = np.array([[0.0], [1.0]]), np.array([5, 6])
    model = knnx.Model(1).fit(X, y)
    X[:], y[:] = 9, 0
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert each.predict([[0], [1]]).tolist() == [5, 6]
        assert each.explain([1]).features.to_numpy().tolist() == [[1]]


def test_scikit_learn_can_cross_validate_a_model():
    selection = pytest.importorskip("sklearn.model_selection")
    assert selection.cross_val_score(knnx.Model(5), *knnx.load_wine()).mean() > 0.9


def test_explanation_is_in_the_tables_own_units():
    X, y = fruit()
    explanation = knnx.Model(3).fit(X, y).explain({"weight": 138, "colour": "green"})
    assert explanation.prediction == "apple"
    assert explanation.neighbors.index.tolist() == [5, 1, 0]
    assert explanation.neighbors["label"].tolist() == ["banana", "apple", "apple"]
    # Weights span 160, and a different colour counts as much as that whole span.
    assert np.allclose(
        explanation.neighbors["distance"], [8 / 160, 32 / 160, np.hypot(12 / 160, 1)]
    )
    assert explanation.features.to_numpy().tolist() == X.loc[[5, 1, 0]].to_numpy().tolist()
    assert explanation.votes.to_dict() == {"apple": 2 / 3, "banana": 1 / 3}
    assert np.allclose(explanation.shares["colour"], [0, 0, 160**2 / (160**2 + 12**2)])
    assert explanation.to_dict()["neighbors"][0]["features"] == {"weight": 130, "colour": "green"}


@pytest.mark.parametrize(
    ("settings", "terms"),
    [
        ({"metric": "euclidean"}, [1, 4, 0]),
        ({"metric": "manhattan"}, [1, 2, 0]),
        ({"metric": "chebyshev"}, [0, 1, 0]),
        ({"metric": "minkowski", "p": 3}, [1, 8, 0]),
        ({"metric": "hamming"}, [1, 1, 0]),
        ({"metric": "cosine"}, np.diff(oracle.unit_rows([[3, 2, 4], [4, 4, 4]]), axis=0)[0] ** 2),
    ],
)
def test_shares_are_each_columns_term(settings, terms):
    model = knnx.Model(1, **settings).fit([[0, 0, 0], [4, 4, 4]], ["a", "b"])
    assert np.allclose(model.explain([3, 2, 4]).shares, np.divide(terms, sum(terms)))


def test_an_exact_match_takes_the_whole_vote_and_has_no_shares():
    X, y = fruit()
    explanation = knnx.Model(weights="distance").fit(X, y).explain(X.iloc[3])
    assert explanation.neighbors["vote"].tolist() == [1, 0, 0]
    assert explanation.shares.sum(axis=1).tolist() == [0, 1, 1]


def test_columns_without_names_are_not_swapped():
    X, y = knnx.load_wine()
    array = X.to_numpy()[:, [0, 12]]
    assert knnx.Model(1).fit(array, y, features=[1, 0]).score(array, y) == 1
    frame = pd.DataFrame(array)
    model = knnx.Model(1).fit(frame[[1, 0]], y)
    assert model.score(frame, y) == model.score(frame[[1, 0]].to_numpy(), y) == 1


def test_labels_given_apart_are_read_like_those_in_the_table():
    X, y = knnx.load_wine()
    table = X.assign(answer=y.map({0: "No ", 1: "Yes ", 2: "Maybe "}))
    assert knnx.Model(1).fit(table).score(X, table["answer"]) == 1
    alike = y.map({0: "a", 1: "a ", 2: "A"})
    assert knnx.Model(1).fit(X, alike).score(X, alike) == 1


def test_a_feature_that_comes_twice_is_refused():
    X, y = knnx.load_wine()
    with pytest.raises(ValueError, match='two columns "ash"'):
        knnx.Model().fit(X, y).predict(pd.concat([0 * X[["ash"]], X], axis=1))


def test_a_power_too_small_for_any_distance_is_refused_by_name():
    X, y = knnx.load_wine()
    with pytest.raises(ValueError, match=r"At p=0\.001, distances overflow"):
        knnx.Model(metric="minkowski", p=0.001).fit(X, y)
    with pytest.raises(ValueError, match=r"Use a larger p than 0\.001"):
        knnx.KNeighborsClassifier(p=0.001).fit(X, y).predict(X)


@pytest.mark.parametrize("metric", ["correlation", "braycurtis"])
def test_metrics_for_profiles_are_the_estimators(metric):
    X, y = knnx.load_wine()
    model = knnx.Model(5, metric=metric, scaling="none").fit(X[::2], y[::2])
    plain = knnx.KNeighborsClassifier(5, metric=metric).fit(X[::2], y[::2])
    assert (model.predict_proba(X[1::2]) == plain.predict_proba(X[1::2])).all()
    assert model.explain(X.iloc[1]).shares.sum(axis=1).tolist() == pytest.approx([1] * 5)


def test_a_setting_given_to_fit_is_sent_to_the_model():
    with pytest.raises(TypeError, match=r"n_neighbors= to Model"):
        knnx.Model().fit(*knnx.load_wine(), n_neighbors=5)


@pytest.mark.parametrize("metric", ["euclidean", "learned"])
def test_costs_move_the_decision_and_leave_the_probabilities_alone(metric):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    y = np.where(X[:, 0] + random.normal(size=400) > 2, "fraud", "fine")
    usual = knnx.Model(30, metric=metric).fit(X, y)
    careful = knnx.Model(30, metric=metric, costs={"fraud": 20}).fit(X, y)
    shares = usual.predict_proba(X)
    assert (careful.predict_proba(X) == shares).all()
    assert ((careful.predict(X) == "fraud") == (20 * shares[:, 1] > shares[:, 0])).all()
    assert (careful.predict(X) == "fraud").sum() > 2 * (usual.predict(X) == "fraud").sum()
