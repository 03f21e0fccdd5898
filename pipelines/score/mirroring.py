"""Photos flipped left to right, as training and evaluation use them."""

from dataclasses import replace

from ...stages.blocks import Loaded
from ...stages.loader import Loader
from ...stages.task import Task


class MirroringLoader(Loader):
    def load_one(self, task: Task) -> Loaded:
        item = super().load_one(task)
        if not item.photo:
            return item
        pixels = {view: item.pixels(view)[:, ::-1].tobytes() for view in item.photo.pixels}
        return replace(item, photo=replace(item.photo, pixels=pixels))
