"""The kind of model that some settings ask for."""

from knnx.settings import LEARNED, Settings
from knnx.workflow.fitting.learned import LearnedPipeline
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.fitting.plain import PlainPipeline

PIPELINES: dict[str, type[Pipeline]] = {LEARNED: LearnedPipeline}


def pipeline_type(settings: Settings) -> type[Pipeline]:
    return PIPELINES.get(settings.metric, PlainPipeline)
