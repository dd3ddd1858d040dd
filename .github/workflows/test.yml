name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.qt }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", qt: qt }
          - { os: ubuntu-latest, python: "3.14", qt: pyside }
          - { os: macos-latest, python: "3.13", qt: qt }
          - { os: windows-latest, python: "3.13", qt: qt }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install OpenGL for napari's canvas
        if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v4
      - name: Test
        shell: bash
        env:
          QT: ${{ matrix.qt }}
        run: sh scripts/test.sh

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install --editable ".[qt,test,lint,docs]"
      - run: ruff check . && ruff format --check . && mypy && lint-imports
      - run: sphinx-build --quiet --fail-on-warning -c docs . site
