PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
SYNC := $(BIN)/uv sync --frozen --inexact --python $(BIN)/python

.PHONY: demo test lint bench models schemas

demo: .venv/.run
	$(BIN)/linelens demo

test: .venv/.train
	$(BIN)/pytest

lint: .venv/.train
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.train
	$(BIN)/python -m benchmarks

schemas: .venv/.run
	$(BIN)/python -m linelens_contracts.schema

# Each inspector's folder says how its shipped model is made.
include $(wildcard plugins/linelens_plugins/*/model.mk)
MODELS := $(addprefix model-,$(subst _,-,$(notdir $(patsubst %/model.mk,%,$(filter %/model.mk,$(MAKEFILE_LIST))))))
$(MODELS): .venv/.train
models: $(MODELS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.run: pyproject.toml uv.lock | $(BIN)/uv
	$(SYNC) --no-dev
	touch $@

.venv/.train: pyproject.toml uv.lock | $(BIN)/uv
	$(SYNC) --extra train --extra ray
	touch $@
