# Rebuilds the shipped model of assembly-detect from the simulator alone.
ASSEMBLY_BUILD := build/assembly-detect
ASSEMBLY_MODEL := plugins/linelens_plugins/assembly_detect/model
ASSEMBLY_OPTIONS ?= --set start=imagenet --set size=1023 --set steps=3500

.PHONY: model-assembly-detect
model-assembly-detect:
	rm -rf $(ASSEMBLY_BUILD)
	for seed in 1 2 3 4 5 6 7 8; do \
		$(BIN)/linelens simulate assembly-detect --out $(ASSEMBLY_BUILD)/frames --count 110 --seed $$seed || exit; \
	done
	LINELENS_HOME=$(ASSEMBLY_BUILD)/home $(BIN)/linelens train assembly-detect \
		$(ASSEMBLY_BUILD)/frames --name shipped $(ASSEMBLY_OPTIONS)
	rm -rf $(ASSEMBLY_MODEL)
	cp -r "$$(dirname "$$(find $(ASSEMBLY_BUILD)/home -name manifest.json)")" $(ASSEMBLY_MODEL)
	chmod -R u+w $(ASSEMBLY_MODEL)

# The network that finds boards and their parts: about 20 minutes of one core that has bfloat16.
FINDER_MAPS := build/finder-maps

.PHONY: model-finder
model-finder:
	rm -rf $(FINDER_MAPS)
	$(BIN)/python -m linelens_sim.scenes.smt.maps $(FINDER_MAPS) 3300
	$(BIN)/python -m linelens_plugins.assembly_detect.program.training.finder $(FINDER_MAPS) 3500

# The networks that compare a place with a good one: about 80 minutes of one such core, in 12 GB.
PROGRAM_PRODUCTS := build/program-products
PROGRAM_TRAIN := $(BIN)/python -m linelens_plugins.assembly_detect.program.training.comparers

.PHONY: model-programs
model-programs: model-finder
	$(BIN)/python -m linelens_sim.comparisons $(PROGRAM_PRODUCTS) 0 2200
	$(PROGRAM_TRAIN) surface $(PROGRAM_PRODUCTS) 21000
	$(PROGRAM_TRAIN) parts $(PROGRAM_PRODUCTS) 13000
