"""What every trainer needs, one job a module.

`augmentation`, `backbone`, `data`, `export`, `familiarity` and `loop` need the `train` extra, so
import them only inside `train`. `calibration`, `golden` and `progress` need no torch, and also
serve a model that was trained elsewhere.
"""
