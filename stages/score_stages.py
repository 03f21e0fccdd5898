from .scores.encoder import VECTORS as VECTORS
