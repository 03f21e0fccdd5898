from .labels.composition import gaze_maps as gaze_maps
from .labels.curation import FLAGS as FLAGS
from .labels.objects import OBJECTS as OBJECTS
from .labels.objects import photo_sizes as photo_sizes

HEAVY = ("objects", "text", "depth")
