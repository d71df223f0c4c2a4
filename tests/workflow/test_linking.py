"""`knnx.neighbors` on texts and embeddings."""

import io

import numpy as np
import pandas as pd
import pytest

import knnx
import oracle

N = 60
RANDOM = np.random.default_rng(0)


def word():
    return "".join(RANDOM.choice(list("abcdefghijklmnop"), RANDOM.integers(5, 9)))


BRANDS = [word() for _ in range(N)]
SHOP = pd.DataFrame(
    {
        "title": [f"{brand} lamp KX-{at * 37}" for at, brand in enumerate(BRANDS)],
        "details": [f"{word()} {word()}" if at % 3 else None for at in range(N)],
        "price": RANDOM.lognormal(3, 1, N),
    }
)
# Misspelt, written another way, in the other column, and with other gaps.
OTHER_SHOP = pd.DataFrame(
    {
        "title": [f"Lamp by {brand[:-1].upper()}" for brand in BRANDS],
        "details": [f"kx{at * 37}" if at % 2 else None for at in range(N)],
        "price": (SHOP["price"] * 1.1).where(np.arange(N) % 7 > 0, SHOP["price"].median()),
    }
).assign(price=lambda shop: shop["price"].mask(shop["price"].between(15, 25)))
VECTORS = RANDOM.normal(size=(N, 8)) * RANDOM.uniform(1, 9, (N, 1))


def nearest(table, **options):
    return knnx.neighbors(table, 1, **options)["neighbor"].tolist()


@pytest.mark.parametrize(
    "columns", [["title"], ["title", "details"], ["title", "details", "price"]]
)
def test_records_are_linked(columns):
    shop, other = (io.StringIO(each[columns].to_csv(index=False)) for each in (SHOP, OTHER_SHOP))
    assert nearest(shop, of=other) == list(range(2, N + 2))


def test_a_short_list_is_matched_by_spelling_too():
    names = pd.DataFrame({"name": ["Acme Ltd", "Globex", "Initech", "Globex", "ACME Limited"]})
    assert nearest(names, of=pd.DataFrame({"name": ["Initec Inc", "globex co"]})) == [2, 1]
    assert nearest(names["name"], of=pd.Series(["Initec Inc", "globex co"])) == [2, 1]
    assert nearest(names)[:2] == [4, 3]


def test_copies_are_at_0_and_unrelated_texts_at_1():
    found = knnx.neighbors(pd.concat([SHOP, SHOP[:1]]), 1)
    assert found.iloc[[0, -1]][["neighbor", "distance"]].to_numpy().tolist() == [[N, 0], [0, 0]]
    asked = pd.DataFrame({"title": ["zzz", f"{BRANDS[0]} zzzz yyyy xxxx", BRANDS[0]]})
    unrelated, partly, mostly = knnx.neighbors(SHOP[["title"]], 1, of=asked)["distance"]
    assert unrelated == pytest.approx(1)
    assert mostly < partly < 0.99


def test_an_answer_ignores_the_other_rows_asked_about():
    whole, one = (knnx.neighbors(SHOP, of=each) for each in (OTHER_SHOP, OTHER_SHOP[:1]))
    assert whole[:5].equals(one)


def test_long_texts_are_matched_by_their_words():
    words = np.array([word() for _ in range(3000)])
    texts = RANDOM.choice(words, (30, 80))
    table, asked = (pd.DataFrame({"text": map(" ".join, it)}) for it in (texts, texts[:, ::9]))
    assert nearest(table, of=asked) == list(range(30))


@pytest.mark.parametrize(("metric", "power"), [("cosine", 1), ("euclidean", 2)])
def test_embeddings_are_compared_by_direction(metric, power):
    found = knnx.neighbors(
        pd.DataFrame({"vector": [*VECTORS, None], "x": 1}), 1, drop="x", metric=metric
    )
    units = oracle.unit_rows(VECTORS)
    distances = 1 - units @ units.T + 9 * np.eye(N)
    assert found["neighbor"].tolist() == distances.argmin(axis=1).tolist()
    np.testing.assert_allclose(found["distance"] ** power, distances.min(axis=1))


def test_short_lists_are_points():
    assert nearest(pd.DataFrame({"place": [[1, 1], [9, 9], [1, 2], [8, 9.5]]})) == [2, 3, 0, 1]


def test_columns_add_their_weighted_squares():
    table = SHOP[["title", "price"]].assign(vector=list(VECTORS))

    def squares(columns, **options):
        found = knnx.neighbors(table[columns], N - 1, **options)
        return found.sort_values(["row", "neighbor"])["distance"].to_numpy() ** 2

    weights = {"title": 2, "price": 3, "vector": 0.5}
    parts = [weight * squares([name]) for name, weight in weights.items()]
    np.testing.assert_allclose(squares(list(weights), column_weights=weights), sum(parts))


def test_matching_on_the_leftovers_is_never_silent():
    with pytest.warns(UserWarning, match='no account of "title", "details".* omit metric='):
        knnx.neighbors(SHOP, metric="manhattan")
    with pytest.warns(UserWarning, match='no account of "vector"'):
        knnx.neighbors(SHOP[["price"]].assign(vector=list(VECTORS)), metric="manhattan")
    parts = SHOP[["price"]].assign(part=[f"KX-{at * 37}" for at in range(N)])
    with pytest.warns(UserWarning, match='no account of "part".* text='):
        knnx.neighbors(parts)
    assert nearest(parts, of=parts[-3:].assign(price=np.nan), text="part") == [57, 58, 59]
