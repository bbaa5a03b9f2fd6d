PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST ?= .venv-oldest
# An editable install of this layout links each file, so it is repeated when the list of files changes.
FILES := $(shell find *.py datasets fit formula grammar integrations modelframe numerics testing -type f ! -name '*.pyc' | sort | cksum | cut -d' ' -f1)

.PHONY: demo test test-oldest lint test-r record-r images bench

demo: $(VENV)/core-$(FILES)
	$(BIN)/python examples/birthweight.py

test: $(VENV)/test-$(FILES)
	$(BIN)/pytest -q -n auto

test-oldest: $(OLDEST)/installed-$(FILES)
	$(OLDEST)/bin/pytest -q -n auto

lint: $(VENV)/test,lint-$(FILES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict -p wilkinson
	$(BIN)/mypy --strict tests/embedding/typed_use.py
	$(BIN)/lint-imports

# These two need Rscript on the PATH, with jsonlite and the packages that the scripts name.
test-r: $(VENV)/test-$(FILES)
	$(BIN)/python tests/r/differential.py

record-r:
	for script in record clusters wider; do LC_COLLATE=C Rscript tests/r/$$script.R || exit; done

images: $(VENV)/test-$(FILES)
	$(BIN)/python tests/pages.py

bench: $(VENV)/bench-$(FILES)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/run.py --report
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/growth.py --report

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%-$(FILES): pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.$(if $(filter core,$*),,[$*])' --config-settings editable_mode=strict
	rm -f $(VENV)/$*-*
	touch $@

# Each dependency at the minimum that pyproject.toml declares. Made afresh, or a lowered minimum would count as met.
$(OLDEST)/installed-$(FILES): pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install -q uv
	$(OLDEST)/bin/uv pip install -q --python $(OLDEST) --resolution lowest-direct \
		-r pyproject.toml --extra test -e . --config-settings editable_mode=strict
	touch $@
