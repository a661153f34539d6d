"""The loop that makes models better: kept frames, retraining, shadows and drift."""
