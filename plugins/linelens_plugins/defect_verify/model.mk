# Rebuilds the shipped model of defect-verify from the simulator alone.
VERIFY_BUILD := build/defect-verify
VERIFY_MODEL := plugins/linelens_plugins/defect_verify/model
VERIFY_OPTIONS ?= --set epochs=64
verify_bundle = "$$(dirname "$$(find $(VERIFY_BUILD)/$(1) -name manifest.json)")"

# The thresholds come from a second seed, with more defects than `train` can hold back.
.PHONY: model-defect-verify
model-defect-verify:
	rm -rf $(VERIFY_BUILD)
	$(BIN)/linelens simulate defect-verify --out $(VERIFY_BUILD)/patches --count 6200 --seed 1
	$(BIN)/linelens simulate defect-verify --out $(VERIFY_BUILD)/more --count 3200 --seed 2 --bad 0.8
	LINELENS_HOME=$(VERIFY_BUILD)/trained $(BIN)/linelens train defect-verify \
		$(VERIFY_BUILD)/patches --name shipped --no-coreset $(VERIFY_OPTIONS)
	cp -r $(call verify_bundle,trained) $(VERIFY_BUILD)/network
	printf 'inspector = "defect-verify"\nmodel = "network"\nsamples = "more"\n' > $(VERIFY_BUILD)/more.toml
	LINELENS_HOME=$(VERIFY_BUILD)/home $(BIN)/linelens models add $(VERIFY_BUILD)/more.toml --name shipped
	rm -rf $(VERIFY_MODEL)
	cp -r $(call verify_bundle,home) $(VERIFY_MODEL)
	chmod -R u+w $(VERIFY_MODEL)
