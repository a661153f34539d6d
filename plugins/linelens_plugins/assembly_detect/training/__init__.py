"""Makes models: a detector from boxes, which needs the `train` extra, or a taught one."""
