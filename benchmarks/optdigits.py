"""Check the accuracies that the UCI description of optdigits publishes, for k from 1 to 11.

    python benchmarks/optdigits.py optdigits.tra optdigits.tes

The features are unscaled and the metric is Euclidean. The exit status is 1 if a figure differs.
"""

import argparse
from pathlib import Path

import knnx

PUBLISHED = (98.00, 97.38, 97.83, 97.61, 97.89, 97.77, 97.66, 97.66, 97.72, 97.55, 97.89)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("training", type=Path)
    parser.add_argument("test", type=Path)
    arguments = parser.parse_args()
    training, test = knnx.load_table(arguments.training), knnx.load_table(arguments.test)
    print("| k | Published | knnx |\n|--:|--:|--:|")
    n_matches = 0
    for k, published in enumerate(PUBLISHED, start=1):
        percent = round(100 * knnx.KNeighborsClassifier(k).fit(*training).score(*test), 2)
        n_matches += percent == published
        print(f"| {k} | {published:.2f} | {percent:.2f} |")
    print(f"\n{n_matches} of {len(PUBLISHED)} match.")
    raise SystemExit(n_matches < len(PUBLISHED))


if __name__ == "__main__":
    main()
