# Needs only Python 3.15 and make. `.venv` is plain Python; `.r-env` adds the pinned R and rpy2.
PYTHON ?= python3
WITH_R = PATH="$(CURDIR)/.r-env/bin:$$PATH" .r-env/bin/python
WITH_R44 = PATH="$(CURDIR)/.r44-env/bin:$$PATH" .r44-env/bin/python

.PHONY: test-r44 record-r44 benchmark-r44
.PHONY: demo test lint record parity-report method-table api-reference benchmark

demo: .venv/caretpy
	.venv/bin/python examples/demo.py

test: .r-env/caretpy
	$(WITH_R) -m pytest --require-r -n auto --dist loadgroup -q

lint: .r-env/caretpy
	$(WITH_R) -m ruff check .
	$(WITH_R) -m ruff format --check .
	$(WITH_R) -m mypy

# Answers that only another version of caret gives are replayed, and so kept.
record: .r-env/caretpy
	$(WITH_R) -m pytest --record -n auto -q -m "not live"
	$(WITH_R) -m pytest --collect-only --prune-recordings -qq

parity-report: .r-env/caretpy
	$(WITH_R) -m pytest --parity-report -n auto -q tests/parity tests/methods

method-table: .r-env/caretpy
	$(WITH_R) -m tests.support.method_table

api-reference: .r-env/caretpy
	$(WITH_R) -m tests.support.api > docs/api.md

# ikpls is plain Python, but does not declare 3.15 yet.
benchmark: .r-env/caretpy
	$(WITH_R) -m pip install --quiet --ignore-requires-python -r benchmarks/requirements.txt
	$(WITH_R) -m benchmarks

# klaR and kknn need R 4.4. The targets above replay the answers that these record.
test-r44: .r44-env/caretpy
	$(WITH_R44) -m pytest --require-r -q -m r_packages
	CARETPY_RANDOM_METHODS="kknn nb rda" $(WITH_R44) -m pytest --require-r -q tests/parity/test_random_calls.py

record-r44: .r44-env/caretpy
	$(WITH_R44) -m pytest --record -q -m "r_packages and not live"

benchmark-r44: .r44-env/caretpy
	$(WITH_R44) -m benchmarks "(kknn|nb|rda) "

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/caretpy: pyproject.toml | .venv/bin/python
	@echo "Installing caretpy and its dependencies into .venv, which takes a minute..."
	.venv/bin/python -m pip install --quiet -e .
	touch $@

.r-env/built: r_reference/environment.txt | .venv/bin/python
	@echo "Installing R and its packages into .r-env, which takes some minutes..."
	.venv/bin/python -m pip install --quiet py-rattler==0.30.2
	.venv/bin/python r_reference/build_environment.py $< .r-env
	touch $@

.r-env/caretpy: pyproject.toml r_reference/requirements.txt .r-env/built
	$(WITH_R) -m pip install --quiet -r r_reference/requirements.txt -e ".[test]"
	touch $@

.r44-env/built: r_reference/environment-r44.txt | .venv/bin/python
	.venv/bin/python -m pip install --quiet py-rattler==0.30.2
	.venv/bin/python r_reference/build_environment.py $< .r44-env
	touch $@

# rpy2-rinterface needs R 4.5 from version 3.6.6. It links to one R, so pip must not cache its build.
.r44-env/caretpy: pyproject.toml r_reference/requirements.txt .r44-env/built
	$(WITH_R44) -m pip install --quiet -c r_reference/requirements.txt -e ".[test]"
	$(WITH_R44) -m pip install --quiet --no-cache-dir rpy2-rinterface==3.6.5
	touch $@
