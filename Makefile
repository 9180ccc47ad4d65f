# Every target sets up what it needs, inside this folder.

UV := .venv-tools/bin/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode
BIN := .venv/bin
# `bpy` exists for one Python only; the other two are Humble's and a current one.
PYTHON ?= 3.11
OLDEST_PYTHON ?= 3.10
NEWEST_PYTHON ?= 3.13
# A third worker on two cores starves the nodes, which then rightly brake.
PYTEST := -m pytest -n 2 --dist worksteal
BENCHES := solve process retime torque default_check collisions balance ik linkage retarget rehearsal publish start live show bus blender_export pipelines

# uv takes a Python that is installed, pyenv's too, before it downloads one.
export PATH := $(PATH)$(subst $() ,,$(addprefix :,$(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.1*/bin)))

# A sourced ROS installation would shadow the packages in these environments.
unexport PYTHONPATH
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
# The tests start hundreds of processes, which would each compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test lint test-all test-oldest test-newest bench clean

demo: .venv/standalone
	$(BIN)/pose2robo demo $(ARGS)

# What needs no ROS, browser or Blender.
quick: .venv/develop
	$(BIN)/python $(PYTEST) -m "not long and not needs_programs" --most-cases 3

test: lint test-all test-oldest test-newest

lint: .venv/develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-all: .venv/interfaces
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python $(PYTEST)

test-oldest test-newest: test-%: .venv-%/ready
	.venv-$*/bin/python $(PYTEST) -m "not long" --most-cases 2

# One thread, as in the command: idle BLAS threads spin, which would double every CPU time.
bench: export OPENBLAS_NUM_THREADS := 1
bench: .venv/interfaces
	for name in $(BENCHES); do echo "== $$name"; $(BIN)/python bench/$$name.py || exit; done

clean:
	rm -rf .venv .venv-* build dist *.egg-info

$(UV):
	python3 -m pip install --quiet --target .venv-tools uv

.venv/standalone: setup.py | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv
	$(INSTALL) --python .venv --editable ".[standalone]"
	touch $@

.venv/develop: .venv/standalone requirements/develop.txt requirements/test.txt
	$(INSTALL) --python .venv --editable ".[standalone]" -r requirements/develop.txt
	touch $@

# PyPI has no control_msgs, so the tests generate the few interfaces that they need.
INTERFACES := $(wildcard test/support/interfaces/*.* test/support/interfaces/*/*/*)
.venv/interfaces: .venv/develop requirements/interfaces.txt $(INTERFACES)
	$(INSTALL) --python .venv -r requirements/interfaces.txt
	$(BIN)/python test/support/interfaces/build.py
	touch $@

.venv-oldest/ready: VERSION := $(OLDEST_PYTHON)
.venv-newest/ready: VERSION := $(NEWEST_PYTHON)
.venv-oldest/ready .venv-newest/ready: .venv-%/ready: setup.py requirements/%.txt requirements/test.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(VERSION) .venv-$*
	$(INSTALL) --python .venv-$* --editable . -r requirements/$*.txt
	touch $@
