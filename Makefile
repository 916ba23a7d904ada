PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true
export DVC_NO_ANALYTICS := 1

.PHONY: install run test test-services lint bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[dev,bench]"
	.venv/bin/prespec sync
	touch $@

run: install
	.venv/bin/mlflow run . -P arm=attention

test: install
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# On Debian or Ubuntu, as root, with micromamba. The tests start and stop the servers themselves.
test-services: install
	apt-get update -qq && apt-get install -qq -y postgresql slurm-wlm
	test -d .venv/seaweedfs || micromamba create -qy -p .venv/seaweedfs -c conda-forge seaweedfs
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[team]"
	PATH="$(CURDIR)/.venv/seaweedfs/bin:$$PATH" .venv/bin/pytest -m services tests/services

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: install
	.venv/bin/python benchmarks/run.py
