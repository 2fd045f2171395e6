# Any Python with venv can run this file. It installs uv into .tools/, and uv finds or downloads
# the interpreter that .python-version names.
PYTHON ?= python3
UV_VERSION := 0.14.1
BIOME_VERSION := 2.6.13
UV := .tools/uv-$(UV_VERSION)/bin/uv
BIN := .venv/bin

# Trust the system's certificates, as a corporate proxy or a package mirror requires.
export UV_SYSTEM_CERTS ?= true

.PHONY: demo install picture test check test-browser test-install test-napari test-scanpy test-training
.PRECIOUS: .venv/with-%

demo: .venv/with-test
	$(BIN)/figureground segment -o out --report --cutout \
		"$$($(BIN)/python -c 'import sklearn; print(*sklearn.__path__)')/datasets/images/china.jpg"
	@echo "Open out/china/overview.png, cutout.png or report.html"

# Installs the command for the current user, independent of this checkout.
# Example with extras: make install EXTRAS=networks,zarr
install: $(UV)
	$(UV) tool install --quiet --python $$(cat .python-version) --compile-bytecode \
		--reinstall-package figureground '.$(if $(EXTRAS),[$(EXTRAS)])'
	@echo "Installed $$($(UV) tool dir --bin)/figureground"

picture: .venv/with-test
	$(BIN)/python docs/images/draw_readme.py
	PYTHONPATH=. $(BIN)/python docs/images/draw_shapes.py

test: .venv/with-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

check: .venv/with-test .venv/with-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes @biomejs/biome@$(BIOME_VERSION) ci --error-on-warnings

test-browser: .venv/with-test .venv/with-check
	$(BIN)/pytest tests -m browser

test-install: .venv/with-test
	$(BIN)/pytest tests -m install

test-scanpy: .venv/with-test-scanpy
	$(BIN)/pytest tests -m scanpy

test-training: .venv/with-test .venv/with-train
	$(BIN)/pytest tests -m training

# A separate environment, because napari depends on Qt and many other packages.
test-napari: $(UV)
	test -x .tools/napari/bin/python || $(UV) venv --quiet --clear .tools/napari
	$(UV) pip install --quiet --python .tools/napari --editable '.[test-napari]'
	QT_QPA_PLATFORM=offscreen .tools/napari/bin/pytest tests/test_napari.py -m napari

# Installs the package with one extra: test, check, bench or train.
.venv/with-%: pyproject.toml .venv/created | $(UV)
	$(UV) pip install --quiet --python .venv --editable '.[$*]'
	touch $@

.venv/created: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	touch $@

# Runs outside the checkout, where pyenv would reject a .python-version that it has not installed.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.tools/uv-$(UV_VERSION)"
	$(@D)/python -m pip install --quiet uv==$(UV_VERSION)
