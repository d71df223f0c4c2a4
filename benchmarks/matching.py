"""Link two lists of records, and count how often the true match comes first.

    python benchmarks/matching.py abt.csv buy.csv --id unique_id --title title

Rows with the same ID match; no contestant sees it. Every row of the second list counts, even if
the first list lacks it. The peer is the usual recipe: cosine on TF-IDF of the titles' 3- and
4-grams, in scikit-learn. The last lines time the vectorizers alone, on generated texts.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

import knnx
from knnx.text import Terms

N_RUNS = 3
N_WORDS, WORDS_PER_TEXT = 30_000, 100


def by_knnx(table: pd.DataFrame, asked: pd.DataFrame) -> np.ndarray:
    return knnx.neighbors(table, 1, of=asked)["neighbor"].to_numpy()


def by_scikit_learn(table: pd.DataFrame, asked: pd.DataFrame) -> np.ndarray:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True)
    search = NearestNeighbors(n_neighbors=1, metric="cosine")
    search.fit(vectorizer.fit_transform(table.squeeze()))
    return search.kneighbors(vectorizer.transform(asked.squeeze()))[1].ravel()


def timed(run: Callable[[], Any], n_runs: int = N_RUNS) -> tuple[Any, float]:
    """The result, and the seconds of the quickest run."""
    seconds = []
    for _ in range(n_runs):
        start = perf_counter()
        result = run()
        seconds.append(perf_counter() - start)
    return result, min(seconds)


def race_linking(table: pd.DataFrame, asked: pd.DataFrame, id_column: str, title: str) -> None:
    every_column = table.columns.drop(id_column).tolist()
    entries = {
        "knnx, every column": (by_knnx, every_column),
        "knnx, titles": (by_knnx, [title]),
        "scikit-learn, titles": (by_scikit_learn, [title]),
    }
    print("| Linking | Match first | Seconds |\n|---|--:|--:|")
    for name, (link, columns) in entries.items():
        found, seconds = timed(partial(link, table[columns], asked[columns]))
        is_right = table[id_column].to_numpy()[found] == asked[id_column].to_numpy()
        print(f"| {name} | {is_right.mean():.1%} | {seconds:.3f} |")


def generated_texts(n_texts: int) -> list[str]:
    """Random words, as unevenly used as those of a language."""
    random, letters = np.random.default_rng(0), list("etaoinshrdlucmfwyp")
    words = ["".join(random.choice(letters, size)) for size in random.integers(2, 9, N_WORDS)]
    frequencies = 1 / np.arange(1, N_WORDS + 1)
    chosen = random.choice(N_WORDS, (n_texts, WORDS_PER_TEXT), p=frequencies / frequencies.sum())
    return list(map(" ".join, np.array(words, object)[chosen]))


def vectorize(texts: list[str], words: bool) -> None:
    Terms.fit(texts, words=words, grams=not words).tfidf(texts)


def race_vectorizers(n_texts: int) -> None:
    texts = generated_texts(10 * n_texts)
    peers = {
        "Words and pairs": TfidfVectorizer(ngram_range=(1, 2)),
        "3- and 4-grams": TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)),
    }
    print(f"\n| Seconds | scikit-learn, {n_texts:,} texts | knnx | knnx, {len(texts):,} texts |")
    print("|---|--:|--:|--:|")
    for name, peer in peers.items():
        peer.set_params(min_df=2, sublinear_tf=True)
        ours = partial(vectorize, words=peer.analyzer == "word")
        runs = (peer.fit_transform, texts[:n_texts]), (ours, texts[:n_texts]), (ours, texts)
        print(f"| {name} |", *(f"{timed(partial(*run), 1)[1]:.2f} |" for run in runs))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", type=Path)
    parser.add_argument("asked", type=Path)
    parser.add_argument("--id", default="unique_id")
    parser.add_argument("--title", default="title")
    parser.add_argument("--texts", type=int, default=10_000, help="to generate; 0 for none")
    arguments = parser.parse_args()
    table, asked = pd.read_csv(arguments.table), pd.read_csv(arguments.asked)
    race_linking(table, asked, arguments.id, arguments.title)
    if arguments.texts:
        race_vectorizers(arguments.texts)


if __name__ == "__main__":
    main()
