import io
import json

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import RED_WINE_QUALITY, WINE
from workflow_cases import fruit, noise

HOSTILE = ["=1+1", "<b>x</b>", "$x^$", "a\x1b]0;title\x07"]


def report_of(actual, predicted):
    """A report with these test labels and answers: each class has one training row."""
    classes = sorted(set(predicted))
    training = pd.DataFrame({"x": range(len(classes)), "y": classes})
    test = pd.DataFrame({"x": [classes.index(label) for label in predicted], "y": actual})
    return knnx.evaluate(training, test=test, n_neighbors=1, label="y")


@pytest.mark.parametrize(
    ("path", "seed", "n_test", "euclidean", "manhattan"),
    [
        (WINE, 0, 35, 34, 33),
        (WINE, 42, 35, 33, 33),
        (RED_WINE_QUALITY, 0, 319, 185, 180),
        (RED_WINE_QUALITY, 42, 319, 171, 172),
    ],
)
def test_reference_counts(path, seed, n_test, euclidean, manhattan):
    options = {"random_state": seed, "groups": None if path == WINE else False}
    report = knnx.evaluate(path, **options)
    assert (report.n_correct, report.n_test) == (euclidean, n_test)
    assert report.accuracy == euclidean / n_test
    assert knnx.evaluate(path, metric="manhattan", **options).n_correct == manhattan


@pytest.mark.parametrize(("path", "n_correct"), [(WINE, 33), (RED_WINE_QUALITY, 171)])
def test_tutorial_counts_come_from_scaling_first(path, n_correct):
    X, y = knnx.load_table(path)
    scaled = knnx.MinMaxScaler().fit_transform(X)
    X, X_test, y, y_test = knnx.train_test_split(scaled, y, test_size=0.2, random_state=42)
    predicted = knnx.KNeighborsClassifier(3, metric="manhattan").fit(X, y).predict(X_test)
    assert knnx.accuracy(y_test, predicted, normalize=False) == n_correct


@pytest.mark.parametrize("stratify", [False, True])
def test_evaluate_is_the_split_and_a_model(stratify):
    X, y = knnx.load_red_wine_quality()
    report = knnx.evaluate(X, y, test_size=0.3, stratify=stratify, groups=False)
    X, X_test, y, y_test = knnx.train_test_split(
        X, y, test_size=0.3, random_state=0, stratify=y if stratify else None
    )
    assert report.predictions.index.tolist() == X_test.index.tolist()
    assert report.predictions["actual"].tolist() == y_test.tolist()
    assert (report.predictions["predicted"] == knnx.Model().fit(X, y).predict(X_test)).all()


def test_a_test_table_does_not_leak():
    training, test = io.StringIO("0,0,0\n1,1,1\n"), io.StringIO("0.9,0.3,1\n100,0,1\n")
    report = knnx.evaluate(training, test=test, n_neighbors=1, header=False)
    assert report.predictions["predicted"].tolist() == [1, 1]
    assert (report.n_train, report.seed) == (2, None)


def test_a_test_table_may_come_apart_from_its_labels():
    X, y = knnx.load_wine()
    whole = knnx.evaluate(X[::2].join(y), test=X[1::2].join(y))
    pair = X[1::2].to_numpy(), y[1::2].to_numpy()
    apart = knnx.evaluate(X[::2].to_numpy(), y[::2].to_numpy(), test=pair)
    assert apart.predictions.equals(whole.predictions)


def test_test_labels_that_training_lacked():
    assert 'no class "c" (1 row)' in str(report_of(["a", "c"], ["a", "b"]))
    with pytest.raises(ValueError, match="Write them alike"):
        report_of([0, 1], ["a", "b"])


@pytest.mark.parametrize(
    ("options", "meant"),
    [
        ({"lable": 0}, "label="),
        ({"k": 5}, "n_neighbors="),
        ({"scalling": "rank"}, "mean scaling="),
        ({"y": "class"}, 'label="class"'),
    ],
)
def test_a_slip_in_the_call_gets_a_hint(options, meant):
    with pytest.raises((TypeError, ValueError), match=meant):
        knnx.evaluate(WINE, **options)


def test_scores():
    report = report_of(actual=list("aaaabbc"), predicted=list("aaabbad"))
    assert (report.n_correct, report.n_test) == (4, 7)
    assert list(report.confusion.index) == list(report.confusion.columns) == list("abcd")
    assert report.confusion.to_numpy().tolist() == [
        [3, 1, 0, 0],
        [1, 1, 0, 0],
        [0, 0, 0, 1],
        [0] * 4,
    ]
    np.testing.assert_equal(report.per_class["precision"].tolist(), [3 / 4, 1 / 2, np.nan, 0])
    np.testing.assert_equal(report.per_class["recall"].tolist(), [3 / 4, 1 / 2, 0, np.nan])
    assert report.balanced_accuracy == pytest.approx((3 / 4 + 1 / 2) / 3)
    facts = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert facts["per_class"][2] == {
        "label": "c",
        "precision": None,
        "recall": 0,
        "f1": 0,
        "n_test": 1,
    }


def test_the_baseline_is_learned_from_the_training_rows():
    training = pd.DataFrame({"x": [0, 1, 2], "y": list("abb")})
    report = knnx.evaluate(training, test=pd.DataFrame({"x": [0] * 4, "y": list("aaab")}))
    assert (report.majority_class, report.baseline) == ("b", 1 / 4)


@pytest.mark.parametrize(
    ("n_correct", "interval"), [(0, (0, 0.27753)), (8, (0.49016, 0.94332)), (10, (0.72247, 1))]
)
def test_wilson_interval(n_correct, interval):
    predicted = ["a", "b"] * 5
    report = report_of(predicted[:n_correct] + predicted[::-1][n_correct:], predicted)
    assert report.interval == pytest.approx(interval, abs=1e-5)
    assert 0 <= report.interval[0] <= report.accuracy <= report.interval[1] <= 1


def test_duplicates_are_rows_with_the_same_cells():
    training = pd.DataFrame({"a": [0.0, 1, np.nan], "b": [1, 2, 7], "y": list("ppq")})
    same = {"a": [-0.0, np.nan], "b": [1, 7]}
    merely_alike = {"a": [0.5, 2], "b": [7, 1]}  # the gap's filling; a row's cells swapped
    test = pd.concat(map(pd.DataFrame, (same, merely_alike))).assign(y="q")
    report = knnx.evaluate(training, test=test)
    assert report.n_duplicates == 2 and "the others score 0.00%" in str(report)


def test_the_report_says_what_was_left_out_before_the_split():
    rows = [f"{row},{row % 7}.5,{row % 2},{'Yes' if row % 2 else 'No'}" for row in range(40)]
    rows += ["40,?,,No", "41,1.5,1,", "42,NA,1,yes"]
    report = knnx.evaluate(io.StringIO("\n".join(["id,size,code,sold", *rows])), drop=["code"])
    assert report.n_train + report.n_test == 40
    for fact in ('"id": an identifier', "1 row with no label", "2 rows with every", '"yes"', "k=3"):
        assert fact in str(report)


def test_the_report_names_gaps_unseen_categories_and_a_disguised_label():
    X, y = (pd.concat([part] * 3, ignore_index=True) for part in fruit())
    table = X.assign(code=pd.factorize(y)[0], fruit=y)
    with pytest.warns(UserWarning, match="in disguise"):
        text = str(knnx.evaluate(table, test=table[:2].assign(colour="pink")))
    for fact in ('"weight" has 3 gaps', '"pink", which training lacked', '"code": the label in'):
        assert fact in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 0.001}, "the test set would be empty"),
        ({"test_size": 0.5, "test": WINE}, "not both"),
        ({"cv": 3, "test_size": 0.5}, "not both"),
        ({"stratify": True, "shuffle": False}, "may be shuffled"),
        ({"n_neighbors": 150}, "143 training rows"),
        ({"random_state": -1}, "random_state=? must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        knnx.evaluate(WINE, **options)


def test_many_classes_keep_the_report_short():
    labels = [f"class {number:04}" for number in range(1200)]
    report = report_of(labels + labels[-1:], labels + labels[-1:])
    assert "class 1199" in str(report)
    assert len(str(report).splitlines()) < 100
    assert report.to_dict()["confusion"] is None


def test_text_stays_text():
    X, y = pd.DataFrame({"<i>$\x1b[2J": np.arange(20) // 5}), np.repeat(HOSTILE, 5)
    tuning = knnx.tune(X, y)
    for result in (knnx.evaluate(X, y), tuning, tuning.model.explain([2])):
        assert str(result).replace("\n", "").isprintable()
        page = result._repr_html_()
        assert "<b>" not in page and "<i>" not in page
        assert "<span>$</span>x^<span>$</span>" in page
    assert "&lt;b&gt;x&lt;/b&gt;" in tuning._repr_html_()


def test_plots_draw_the_numbers_and_keep_text_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    tuning = knnx.tune(
        np.arange(20)[:, None] // 5,
        np.repeat(HOSTILE, 5),
        n_neighbors=[9, 1, 3],
        metric="manhattan",
    )
    for result, suffix, start in ((tuning, "png", b"\x89PNG"), (tuning.report, "svg", b"<?xml")):
        figure = result.plot(tmp_path / f"plot.{suffix}")
        assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)
        (confusion,) = (axes for axes in figure.axes if axes.get_title() == "Test rows")
        assert confusion.get_yticklabels()[0].get_text() == "$x^$"
    figure = tuning.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")  # drawn later, under other settings
    first_curve = tuning.table[:3].sort_values("n_neighbors")
    assert figure.axes[0].lines[0].get_ydata().tolist() == list(100 * first_curve["accuracy"])


def test_progress_reaches_the_total():
    calls = []
    knnx.evaluate(WINE, progress=lambda *call: calls.append(call))
    assert calls[-1] == (35, 35)


def test_f1_auc_and_log_loss_are_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    X, _ = noise()
    y = np.where(X["x0"] + X["x1"] > 1, "rare", "usual")
    report = knnx.evaluate(X, y, n_neighbors=9)
    actual, predicted = report.predictions[["actual", "predicted"]].to_numpy().T
    shares = report.model.predict_proba(X.loc[report.predictions.index])
    assert report.f1 == pytest.approx(metrics.f1_score(actual, predicted, pos_label="rare"))
    assert report.roc_auc == pytest.approx(metrics.roc_auc_score(actual, shares[:, 1]))
    assert report.log_loss == pytest.approx(metrics.log_loss(actual, shares))


@pytest.mark.parametrize("cv", [4, "loo"])
def test_cross_validation_tests_each_row_once(cv):
    X, y = knnx.load_wine()
    report = knnx.evaluate(X, y, cv=cv)
    grid = knnx.tune(X, y, n_neighbors=3, metric="euclidean", cv=cv, test_size=0)
    assert report.predictions["actual"].to_dict() == y.to_dict()
    assert report.n_correct == grid.table["n_correct"][0] < len(X)


def test_the_first_line_says_when_the_features_did_not_help():
    assert "better than the baseline" in str(knnx.evaluate(*noise())).splitlines()[0]
    assert "Warning" not in str(knnx.evaluate(WINE))


def test_a_feature_that_gives_the_label_away_is_named_beside_the_score():
    X, _ = noise(120, 2)
    status = np.resize(["employed", "resigned", "employed", "dismissed"], 120)
    table = X.assign(status=status, left=status != "employed")
    for result in knnx.evaluate(table), knnx.tune(table, metric="euclidean"):
        (scores,) = (block for block in str(result).split("\n\n") if "Baseline" in block)
        assert '"status"' in scores


def test_copies_that_raise_the_score_get_a_warning():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(60, 3))).assign(label=random.choice(["a", "b"], 60))
    doubled, warning = pd.concat([table, table]), "the score is too high: remove the copies"
    assert warning not in str(knnx.evaluate(table, groups=False)) + str(knnx.evaluate(doubled))
    for result in (
        knnx.evaluate(doubled, n_neighbors=1, groups=False),
        knnx.evaluate(doubled, n_neighbors=1, cv="loo", groups=False),
        knnx.tune(doubled, metric="euclidean", groups=False),
        knnx.tune(doubled, metric="euclidean", test_size=0, groups=False),
    ):
        assert warning in str(result)
        assert warning in result.to_dict()["warnings"][-1]
