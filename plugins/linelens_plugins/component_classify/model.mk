# Rebuilds the shipped model of component-classify from the simulator alone, and the frozen network.
CLASSIFY_BUILD := build/component-classify
CLASSIFY_MODEL := plugins/linelens_plugins/component_classify/model
CLASSIFY_OPTIONS ?= --set backbone=mobilenetv4_conv_small.e2400_r224_in1k --set size=112 --set epochs=7

.PHONY: model-component-classify
model-component-classify:
	rm -rf $(CLASSIFY_BUILD)
	$(BIN)/python -m linelens_plugins.component_classify.training.features
	$(BIN)/linelens simulate component-classify --out $(CLASSIFY_BUILD)/frames --count 6600 --seed 1
	$(BIN)/linelens simulate unknown-parts --out $(CLASSIFY_BUILD)/frames --count 2400 --seed 1
	LINELENS_HOME=$(CLASSIFY_BUILD)/home $(BIN)/linelens train component-classify \
		$(CLASSIFY_BUILD)/frames --name shipped --no-coreset $(CLASSIFY_OPTIONS)
	rm -rf $(CLASSIFY_MODEL)
	cp -r "$$(dirname "$$(find $(CLASSIFY_BUILD)/home -name manifest.json)")" $(CLASSIFY_MODEL)
	chmod -R u+w $(CLASSIFY_MODEL)
