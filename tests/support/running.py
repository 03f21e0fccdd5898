"""Running stages without the encoder."""

from photoray.stages.custom import load_stages
from photoray.stages.engine import Engine, views_of
from photoray.stages.loader import Loader
from photoray.stages.pipeline import Pipeline
from photoray.stages.task import task_for


def run(stages, photos):
    """The rows of a pipeline of only these stages, in the photos' order."""
    pipeline = Pipeline(load_stages(stages))
    block = Loader(views_of(pipeline, "auto"), 1).load_block(map(task_for, photos))
    return [row for rows in Engine(pipeline, "auto", "cpu", 2).finish(block) for row in rows.to_pylist()]
