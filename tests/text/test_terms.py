import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knnx.text import Terms

RANDOM = np.random.default_rng(0)
WORDS = ["".join(RANDOM.choice(list("abcdefg1"), RANDOM.integers(1, 8))) for _ in range(150)]
TEXTS = [" ".join(RANDOM.choice(WORDS, RANDOM.integers(0, 30))) for _ in range(120)]
TEXTS += TEXTS[:20]
KINDS = pytest.mark.parametrize(("words", "grams"), [(True, False), (False, True), (True, True)])


def plain_terms(text, words, grams):
    found = [(word,) for word in text.split()] + list(pairwise(text.split())) if words else []
    for padded in (f" {word} " for word in text.split() if grams):
        found += [padded[at : at + n] for n in (3, 4) for at in range(len(padded) - n + 1)]
    return Counter(found)


def plain_tfidf(texts, n_training, words, grams):
    counts = [plain_terms(text, words, grams) for text in texts]
    n_rows = Counter(term for row in counts[:n_training] for term in row)
    idf = {term: 1 + np.log((1 + n_training) / (1 + n)) for term, n in n_rows.items() if n >= 2}
    tf = np.array([[row[term] for term in idf] for row in counts], float)
    rows = np.where(tf, 1 + np.log(np.fmax(tf, 1)), 0) * list(idf.values())
    return rows / np.fmax(np.linalg.norm(rows, axis=1, keepdims=True), 1)


def words_of(text):
    terms = Terms.fit([text], words=True, grams=False, min_rows=1)
    return list(terms.word_amounts(text, np.ones(terms.n_terms)))


def cosines(texts, **kinds):
    rows = Terms.fit(texts, min_rows=1, **kinds).tfidf(texts)
    return (rows @ rows.T).toarray()[0, 1:]


@KINDS
def test_rows_are_those_of_the_plain_formula(words, grams):
    texts = TEXTS[::-1]
    rows = Terms.fit(texts[:130], words=words, grams=grams).tfidf(texts)
    expected = plain_tfidf(texts, 130, words, grams)
    assert rows.shape == expected.shape
    assert rows.has_canonical_format
    np.testing.assert_allclose((rows @ rows.T).toarray(), expected @ expected.T, atol=1e-14)


@pytest.mark.parametrize("max_terms", [50, 10**6])
def test_row_order_and_batches_change_no_bit(max_terms):
    options = {"words": True, "grams": True, "max_terms": max_terms}
    terms, shuffled = Terms.fit(TEXTS, **options), Terms.fit(TEXTS[::-1], **options)
    one_by_one = np.vstack([shuffled.tfidf([text]).toarray() for text in TEXTS])
    np.testing.assert_array_equal(terms.tfidf(TEXTS).toarray(), one_by_one)


def test_unknown_terms_may_share_a_last_column():
    terms = Terms.fit(["lamp"], words=True, grams=False, min_rows=1)
    rows = terms.tfidf(["lamp", "old lamp", "desk", "?"], with_unknown=True).toarray()
    np.testing.assert_allclose(rows**2, [[1, 0], [1 / 3, 2 / 3], [0, 1], [0, 0]])


def test_the_commonest_terms_are_kept():
    every = Terms.fit(TEXTS, words=True, grams=True)
    some = Terms.fit(TEXTS, words=True, grams=True, max_terms=50)
    assert sorted(some.idf) == sorted(every.idf)[:50]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't STOP, 1.5-litre car.", ["don't", "stop", "1.5", "litre", "car"]),
        ("\uff21\uff22 Straße Cafe\u0301", ["ab", "strasse", "café"]),
        ("Москва, नमस्ते दुनिया", ["москва", "नमस्ते", "दुनिया"]),
        ("東京iPhone7の店", ["東", "京", "iphone7", "の", "店"]),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("good🙂!", ["good", "🙂"]),
        ("?! \0", []),
    ],
)
def test_words_in_any_script(text, expected):
    assert words_of(text) == expected


@KINDS
@pytest.mark.parametrize(
    "texts", [["北京烤鸭很好吃", "我爱烤鸭", "上海下雨"], ["ฉันชอบกินข้าวผัด", "ข้าวผัดกุ้ง", "รถไฟ"]]
)
def test_texts_without_spaces_are_compared_by_their_parts(texts, words, grams):
    related, unrelated = cosines(texts, words=words, grams=grams)
    assert related > 0.1
    assert unrelated == 0


def test_grams_ignore_punctuation_but_not_a_decimal_point():
    same, other = cosines(["KX-TS208 1.5", "kxts208 1.5", "kxts208 15"], words=False, grams=True)
    assert same == pytest.approx(1)
    assert other < 0.9


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text() | st.text("ab1. '-東\u0301"), min_size=1, max_size=4))
def test_word_amounts_add_up_to_the_dot_product(texts):
    terms = Terms.fit(texts[1:], words=True, grams=True, min_rows=1)
    weights = np.sin(np.arange(terms.n_terms))
    for text, product in zip(texts, terms.tfidf(texts) @ weights, strict=True):
        assert sum(terms.word_amounts(text, weights).values()) == pytest.approx(product)


def test_an_amount_goes_to_the_word_that_earns_it():
    terms = Terms.fit(["cheap lamp", "golden lamp"], words=True, grams=True, min_rows=1)
    amounts = terms.word_amounts("Cheap golden lamp", terms.tfidf(["golden"]).toarray()[0])
    assert amounts["golden"] > 0
    assert amounts["cheap"] == amounts["lamp"] == 0


def test_hashes_never_change():
    """Saved models hold them."""
    terms = Terms.fit(["Ab 東"], words=True, grams=True, min_rows=1)
    assert (terms.n_terms, int(np.bitwise_xor.reduce(terms.hashes))) == (9, 13133591897992697762)


def test_terms_survive_saving_and_pickling():
    terms = Terms.fit(TEXTS, words=False, grams=True)
    expected = terms.tfidf(TEXTS).toarray()
    for copy in Terms.from_arrays(terms.to_arrays()), pickle.loads(pickle.dumps(terms)):
        np.testing.assert_array_equal(copy.tfidf(TEXTS).toarray(), expected)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("hashes", np.flip),
        ("hashes", np.float64),
        ("idf", np.negative),
        ("idf", np.diff),
        ("kinds", np.diff),
    ],
)
def test_damaged_terms_are_refused(name, damage):
    arrays = Terms.fit(TEXTS, words=True, grams=False).to_arrays()
    with pytest.raises(ValueError, match="not valid"):
        Terms.from_arrays(arrays | {name: damage(arrays[name])})
