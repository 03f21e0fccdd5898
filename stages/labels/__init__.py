"""The stages that `photoray label` adds. Pixel stages only measure, and heads turn measurements into labels.

Each file here has a function `stages(models)`, which the preset finds by itself. Raise a stage's version when a change
should redo stored rows.
"""
