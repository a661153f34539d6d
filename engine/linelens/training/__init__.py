"""What every trainer needs, one job a module.

`calibration`, `golden`, `progress` and `shots` need no torch, and also serve a model that was
trained elsewhere. The others need the `train` extra, so import them only when training.
"""
