PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true
export DVC_NO_ANALYTICS := 1
# Tests compile the few modules that they import, and must keep them.
unexport PYTHONDONTWRITEBYTECODE

TOOLS = chromium openssl poppler-utils texlive-latex-recommended texlive-fonts-recommended lmodern

.PHONY: install tools run test test-slow test-services test-lowest lint bench

install: .venv/ready

# What only a user needs. Some libraries ship files that are not meant to compile.
.venv/ready: .venv/installed
	.venv/bin/python -m compileall -qq -j 0 src .venv/lib || true
	.venv/bin/prespec sync
	touch $@

.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,bench]"
	touch $@

run: install
	.venv/bin/mlflow run . -P arm=attention

# The reports' tests drive a real browser, and the paper's compile it. On Debian or Ubuntu, as root.
tools:
	which chromium openssl pdflatex pdftotext > /dev/null || { apt-get update -qq && \
		apt-get install -qq -y $(TOOLS) > /dev/null; }

test: .venv/installed tools
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-slow: .venv/installed
	.venv/bin/pytest -m slow

# Installs the lowest version of each direct dependency, and runs a `smoke` arm with those.
# Torch stays at its pin, because an older one would bring several gigabytes of CUDA.
test-lowest: .venv/installed
	rm -rf .venv/lowest && $(PYTHON) -m venv .venv/lowest
	.venv/bin/python .ci/lowest.py > .venv/lowest/constraints.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/constraints.txt ".[lab]"
	cd .venv/lowest && export PATH="$$PWD/bin:$$PATH" && git init -q work && cd work \
		&& prespec init --example ladder && mlflow run . -P arm=attention -P scale=smoke && prespec verify

# On Debian or Ubuntu, as root, with micromamba. The tests start and stop the servers themselves.
test-services: .venv/installed
	apt-get update -qq && apt-get install -qq -y postgresql slurm-wlm
	test -d .venv/seaweedfs || micromamba create -qy -p .venv/seaweedfs -c conda-forge seaweedfs
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[team]"
	PATH="$(CURDIR)/.venv/seaweedfs/bin:$$PATH" .venv/bin/pytest -m services tests/services

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: install
	.venv/bin/python benchmarks/run.py
