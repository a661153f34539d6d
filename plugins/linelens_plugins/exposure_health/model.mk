# Rebuilds the shipped model of exposure-health: the family of beams, calibrated on no machine.
EXPOSURE_MODEL := plugins/linelens_plugins/exposure_health/model

.PHONY: model-exposure-health
model-exposure-health:
	rm -rf $(EXPOSURE_MODEL)
	$(BIN)/python -m linelens_plugins.exposure_health.training.train $(EXPOSURE_MODEL)
