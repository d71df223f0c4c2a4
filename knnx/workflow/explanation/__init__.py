"""Why a row got its answer.

explain   asks the model for the rows behind the answer
effects   which columns move it away from the average
result    `Explanation`, which `layout` shows
"""

from knnx.workflow.explanation.explain import explain_row
from knnx.workflow.explanation.result import Explanation, Explanations

__all__ = ["Explanation", "Explanations", "explain_row"]
