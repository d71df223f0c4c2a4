"""The kind of model that some settings ask for."""

from knnx.settings import LEARNED, Settings
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.fitting.plain import PlainPipeline


def pipeline_type(settings: Settings) -> type[Pipeline]:
    if settings.metric != LEARNED:
        return PlainPipeline
    # Learning loads SciPy, which would slow the start of every other command.
    from knnx.workflow.fitting.learned import LearnedPipeline

    return LearnedPipeline
