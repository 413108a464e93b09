PYTHON ?= python3
DATA ?= ../shared/data
PYTEST := .venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test test-quick lint bench results install link

run: install
	.venv/bin/dvc repro

test: install
	$(PYTEST)

test-quick: install
	$(PYTEST) -m "not slow"

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

bench: install
	.venv/bin/python -m benchmarks.speed "$(DATA)"

# Runs every benchmark of scores, and sets the marked tables of the docs.
results: install
	for name in tables films cohorts balancing automl validation; do .venv/bin/python -m benchmarks.$$name "$(DATA)" || exit; done
	for name in fusion uncertainty pages; do .venv/bin/python -m benchmarks.$$name || exit; done

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/pip install --requirement requirements.txt --editable '.[dev]'
	.venv/bin/dvc config --local core.site_cache_dir "$(CURDIR)/.dvc-state"
	touch $@

# Links each public cohort under DATA into data/raw.
link:
	@test -d "$(DATA)" || { echo "$(DATA) does not exist. Run: make link DATA=FOLDER"; exit 1; }
	@for name in rsna cohen kermany pooled einstein nih physionet mimic support stonybrook; do \
		if [ -d "$(DATA)/$$name" ] && [ ! -e data/raw/$$name ]; then \
			ln -sfnv "$$(cd "$(DATA)/$$name" && pwd)" data/raw/$$name; \
		fi; \
	done
