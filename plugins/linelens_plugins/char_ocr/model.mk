# Trains the reader of char-ocr's shipped model on, from the simulator alone, in about 50 minutes of one
# core that has bfloat16. These options made its last stage, and its manifest lists the stage before.
# To start from nothing, add `--set start=scratch --set finder_steps=11000` to the options.
OCR_BUILD := build/char-ocr
OCR_MODEL := plugins/linelens_plugins/char_ocr/model
OCR_SEEDS ?= 4 5
OCR_FRAMES_A_SEED ?= 16000
OCR_OPTIONS ?= --set thorough=true --set steps=15000 --set batch=64 --set rate=0.002

# Debian's packages, unpacked and not installed. All are under open licences.
OCR_FONT_PACKAGES := 3270 b612 cabin cantarell clear-sans dejavu-core dosis hack inconsolata inter \
	jetbrains-mono jura karla league-mono league-spartan liberation ocr-a ocr-b open-sans opendin \
	osifont oxygen play quicksand roboto-unhinted routed-gothic urw-base35
# Slanted, outlined, symbol and very heavy faces, and all but a few of the largest families.
OCR_UNWANTED_FONTS := ital|ita\.|obli|tamil|wght|D050000L|Symbols|OCRB[EFLX]|Black|ExtraBold|P052|C059|Bookman|Roboto-|InterDisplay|Inter.*ttf|Play.*ttf|LeagueMono-(Ext|Wide|.*(Semi|Ultra|Medium|Thin))

.PHONY: model-char-ocr
model-char-ocr: $(OCR_BUILD)/fonts
	rm -rf $(OCR_BUILD)/frames $(OCR_BUILD)/home
	printf '%s\n' $(OCR_SEEDS) | LINELENS_FONTS=$< xargs -P $$(nproc) -I SEED \
		$(BIN)/linelens simulate char-ocr --out $(OCR_BUILD)/frames --count $(OCR_FRAMES_A_SEED) --seed SEED
	LINELENS_HOME=$(OCR_BUILD)/home $(BIN)/linelens train char-ocr $(OCR_BUILD)/frames --name shipped --no-coreset $(OCR_OPTIONS)
	rm -rf $(OCR_MODEL)
	cp -r "$$(dirname "$$(find $(OCR_BUILD)/home -name manifest.json)")" $(OCR_MODEL)

$(OCR_BUILD)/fonts:
	mkdir -p $(OCR_BUILD)/debs $@.part
	cd $(OCR_BUILD)/debs && apt-get download $(OCR_FONT_PACKAGES:%=fonts-%) \
		&& for deb in *.deb; do dpkg -x $$deb unpacked; done
	find $(OCR_BUILD)/debs/unpacked -type f -name '*.[ot]tf' | grep -viE '$(OCR_UNWANTED_FONTS)' \
		| xargs cp -t $@.part
	mv $@.part $@
