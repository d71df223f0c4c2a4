"""An option of the library, spelled as a flag: `sep=` is `--sep`."""

import csv
import io
import json
import re
import shlex

from knnx.errors import Option

SHORT_NAMES = {"n_neighbors": "-k", "random_state": "--seed", "n_jobs": "--threads"}
ACTIVE_IN_DOUBLE_QUOTES = re.compile(r'[$`!"\\]')  # to a shell
LIKE_A_FLAG = re.compile(r"""["']-(?![0-9]*["'])""")  # to argparse, which takes - and -999


def flag_name(name: str) -> str:
    return SHORT_NAMES.get(name, "--" + name.replace("_", "-"))


def as_flag(option: Option) -> str:
    flag, value = flag_name(option.name), option.value
    if isinstance(value, bool):
        if option.name == "header":  # which also takes a number of lines
            return f"{flag} {'yes' if value else 'no'}"
        return flag if value else f"--no-{flag[2:]}"
    if value is ...:
        return flag
    if isinstance(value, dict):
        texts = (_as_list(_by_name(name, each)) for name, each in value.items())
        return " ".join(f"{flag} {_as_argument(text)}" for text in texts)
    text = _as_argument(_as_list(value) if isinstance(value, list) else value)
    return f"{flag}={text}" if LIKE_A_FLAG.match(text) else f"{flag} {text}"


def _by_name(name: object, value: object) -> list:
    """The items of `rating=NEW,Closed`."""
    first, *others = (value or [""]) if isinstance(value, list) else [value]
    return [f"{name}={first}", *(f"{name}={it}" if "=" in str(it) else it for it in others)]


def _as_list(items: list) -> str:
    """As `values.items` reads it."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(items)
    return line.getvalue()


def _as_argument(value: object) -> str:
    if isinstance(value, str) and ACTIVE_IN_DOUBLE_QUOTES.search(value):
        return shlex.quote(value)
    return json.dumps(value, ensure_ascii=False, default=str)
