"""What the user said of a table's columns, by name, so that a refit on it can say the same."""

from typing import Any

from knnx.tables.notes import Name
from knnx.tables.read.cells import Cells
from knnx.tables.screen.roles import Roles


def choices_of(roles: Roles, table: list[Cells], features: list[int]) -> dict[str, Any]:
    """Those to keep are named, not those to drop, since the next table may already lack them."""
    source, options = roles.source, roles.source.options

    def names(positions: list[int]) -> list[Name] | None:
        return [table[at].name for at in positions if at in features] or None

    def name(option: str) -> Name | None:
        """None too for a value for each row, which fits no other table."""
        if not isinstance(value := getattr(options, option), Name):
            return None
        return False if value is False else table[source.position(value, option)].name

    are_chosen = options.features or options.drop or options.include
    choices = {
        "task": options.task,
        "features": names(features) if are_chosen else None,
        "categorical": names(roles.categorical) if are_chosen or options.categorical else None,
        "text": names(roles.text),
        **{option: name(option) for option in ("groups", "time", "id", "sample_weight")},
    }
    return {option: value for option, value in choices.items() if value is not None}
