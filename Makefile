PYTHON ?= python3
BIN := .venv/bin
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test sweep lint bench bench-extraction lock bytecode

run: .venv/.run
	$(BIN)/python -m quaero.checkout "$(CURDIR)/job_definitions"
	$(BIN)/quaero serve

# Most tests wait on other processes, so more of them than cores can run at once.
test: bytecode
	$(BIN)/pytest --numprocesses 4 --dist worksteal -m "not sweep" $(ARGS)

sweep: bytecode
	$(BIN)/pytest --numprocesses 4 --dist worksteal -m sweep

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && \
		QUAERO_DATA_DIR=$$folder $(BIN)/python manage.py makemigrations --check --dry-run

# For an idle machine. The race needs the Debian packages that its first lines name.
bench: bytecode
	$(PYTHON) -m venv .venv/peer
	.venv/peer/bin/pip install --quiet scrapy html-to-markdown markdownify trafilatura
	.venv/peer/bin/python tests/benchmarks/crawl_race.py --quaero $(BIN)/quaero
	.venv/peer/bin/pip install --quiet -r requirements.txt
	.venv/peer/bin/python -m tests.benchmarks.fidelity
	for name in recrawl polite_hosts commands kills large_site extraction_growth source_tick \
		small_server watches scale_out; do $(BIN)/python -m tests.benchmarks.$$name || exit; done
	$(MAKE) bench-extraction
	$(BIN)/python -m tests.benchmarks.scale

# PAGES names the sets of pages to score. The generators also need Node.js 22, mdbook, rustdoc and
# javadoc.
bench-extraction: bytecode
	$(PYTHON) -m venv .venv/peer
	.venv/peer/bin/pip install --quiet -r requirements.txt trafilatura mkdocs-material nbconvert \
		sphinx myst-parser sphinx-copybutton sphinx-design sphinx-tabs sphinx-inline-tabs furo \
		sphinx-rtd-theme pydata-sphinx-theme sphinx-book-theme
	$(if $(PAGES),,@echo 'Main content is not scored: set PAGES, as docs/performance.md says.')
	for pages in $(PAGES); do for who in "--quaero $(BIN)/quaero" --peer; do \
		.venv/peer/bin/python tests/benchmarks/score_extraction.py $$who $$pages || exit; done; done
	.venv/peer/bin/python -m tests.benchmarks.extraction_speed $(PAGES)
	PATH="$(CURDIR)/.venv/peer/bin:$$PATH" python -m tests.benchmarks.generators .venv/generators

# As an install does. Where Python may not write it, each command would compile the source again.
bytecode: .venv/.dev
	$(BIN)/python -m compileall -q quaero jobs crawler places

lock:
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) pyproject.toml --all-extras --group dev -c requirements.txt -o requirements-dev.txt

# Installing also compiles some modules of these folders; see crawler/compiled.py.
.venv/.run: requirements.txt pyproject.toml $(wildcard crawler/extract/*/*.py crawler/search/*.py)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/.dev: .venv/.run requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
