"""From a configured inspection to a verdict: plans, expectations and the pipeline."""
