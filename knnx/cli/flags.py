"""An option of the library, spelled as a flag: `sep=` is `--sep`."""

import json

from knnx.errors import Option

SHORT_NAMES = {"n_neighbors": "-k", "random_state": "--seed", "n_jobs": "--threads"}


def flag_name(name: str) -> str:
    return SHORT_NAMES.get(name, "--" + name.replace("_", "-"))


def as_flag(option: Option) -> str:
    flag, value = flag_name(option.name), option.value
    if isinstance(value, bool):
        if option.name == "header":  # which also takes a number of lines
            return f"{flag} {'yes' if value else 'no'}"
        return flag if value else f"--no-{flag[2:]}"
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return flag if value is ... else f"{flag} {json.dumps(value, ensure_ascii=False, default=str)}"
