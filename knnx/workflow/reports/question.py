"""Which question a score answers: how the model does on new rows, new subjects or later rows."""

from typing import NamedTuple

from knnx.tables import Table, quoted


class Question(NamedTuple):
    name: str
    sentence: str


def question_of(table: Table, are_later: bool) -> Question:
    """`are_later` says whether the test rows follow the training rows of `table` in time."""
    subject = None if table.group_cells is None else quoted(table.group_cells.name)
    if are_later:
        order = "the table's order" if table.time_name is None else quoted(table.time_name)
        detail = f"the model is tested on rows that follow its training rows, by {order}"
        if subject is None:
            return _question("later rows", detail)
        return _question("later rows of new subjects", f"{detail}, and on no {subject} of theirs")
    if subject is not None:
        return _question("new subjects", f"the model is tested on no {subject} that it trained on")
    if table.groups is not None:
        return _question("new rows", "the model is tested on no copy of a row that it trained on")
    return _question("new rows", "the model is tested on rows that it did not train on")


def question_of_test_table(training: Table, test: Table) -> Question:
    at, times = training.time_column, training.times
    are_later = at is not None and times is not None and test.values[:, at].min() >= times.max()
    question = question_of(training, bool(are_later))
    if training.group_cells is not None and test.groups is None:
        lacking = (
            f"the test rows lack {quoted(training.group_cells.name)}, so their subjects are unknown"
        )
        return _question("later rows" if are_later else "new rows", lacking)
    return question


def _question(name: str, detail: str) -> Question:
    return Question(name, f"The score is for {name}: {detail}.")


GIVEN_ROWS = _question("the given rows", "the model may have trained on them, or on their like")
