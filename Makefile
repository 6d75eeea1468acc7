# Ray has no build for a later Python, or for a free-threaded one.
VERSION := 3.14
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# A Python that suits prints its real path, which no shim or virtual environment stands before.
PROBE := import ensurepip, sys, sysconfig; \
	suits = sys.implementation.name == "cpython" and sysconfig.get_python_version() == "$(VERSION)"; \
	suits and not sysconfig.get_config_var("Py_GIL_DISABLED") or sys.exit(1); \
	print(sys._base_executable)

# The interpreters to try, one a line. All of PATH is searched, since a pyenv shim may only fail.
ifeq ($(origin PYTHON),command line)
CANDIDATES = echo "$(PYTHON)"
NOT_FOUND = $(PYTHON) is not one
else
CANDIDATES = IFS=:; for folder in $$PATH; do \
		printf '%s\n' "$$folder/python$(VERSION)" "$$folder/python3"; \
	done; \
	printf '%s\n' "$(PYTHON)" "$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/$(VERSION)*/bin/python3; \
	uv python find --system $(VERSION)
NOT_FOUND = none was found
endif

# pip's script names the folder that it was installed in, so this also notices a clone that moved.
VENV_WORKS := $(shell { $(BIN)/python -c 'import pip; $(PROBE)' \
	&& grep -F "$$(cd $(BIN) && pwd -P)/python" $(BIN)/pip; } > /dev/null 2>&1 && echo yes)

.PHONY: install demo test test-slow test-cluster lint venv

install: .venv/.installed

# Replaces .venv, but only once there is a Python to make it with.
venv:
	@python=$$({ $(CANDIDATES); } 2> /dev/null | while IFS= read -r candidate; do \
		"$$candidate" -c '$(PROBE)' < /dev/null 2> /dev/null && break; \
	done); \
	if [ -z "$$python" ]; then \
		printf '%s\n' >&2 \
			"emoray needs Python $(VERSION) (not free-threaded, and with its venv module), and $(NOT_FOUND)." \
			'Get it with `uv python install $(VERSION)`, `pyenv install $(VERSION)` or your package manager,' \
			'and run make again. To name one, run `make PYTHON=/path/to/python$(VERSION)`.'; \
		exit 1; \
	fi; \
	echo "Making .venv with $$python"; \
	rm -rf .venv && "$$python" -m venv .venv

.venv/.installed: pyproject.toml constraints.txt $(if $(VENV_WORKS),,venv)
	@echo 'Installing into .venv. The first time, this takes some minutes.'
ifdef TORCH_INDEX
	$(INSTALL) --no-deps --index-url '$(TORCH_INDEX)' torch
endif
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) --editable '.[dev,deepspeed]'
	@touch $@

demo: .venv/.installed
	$(BIN)/emoray train examples/messages.csv --preset quick --out runs/demo --overwrite
	$(BIN)/emoray predict runs/demo \
		"We got the flat! Moving in next month" \
		"Third time this week the parcel was left in the rain. Sort it out." \
		"The house feels so empty since she left" \
		"I keep hearing footsteps downstairs and I'm home alone"

test: .venv/.installed-dev
	$(BIN)/pytest

test-slow: .venv/.installed-dev
	$(BIN)/pytest -m slow

test-cluster: .venv/.installed-dev
	$(BIN)/python -m tests.hosts

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
