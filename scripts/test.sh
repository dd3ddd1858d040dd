#!/bin/sh
# Sets up an environment in .venv and runs the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
venv="${VENV:-.venv}"

headless=false
if [ "$(uname)" = Linux ] && [ -z "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
    headless=true
fi

# The viewer tests need a screen, and Qt needs these libraries to draw on a virtual one.
screen="xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core
    libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0"
if $headless && command -v apt-get >/dev/null &&
    apt-get install --simulate $screen 2>&1 | grep -qE '^(Inst|E:) '; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $screen >/dev/null
fi

case "$(uname)" in
MINGW* | MSYS*) base=python python="$venv/Scripts/python.exe" ;; # Git Bash on Windows
*) base=python3 python="$venv/bin/python" ;;
esac
export PYTHONUTF8=1 # the tests' own text files are UTF-8 on every system

[ -x "$python" ] || "$base" -m venv "$venv"
"$python" -m pip install --quiet --disable-pip-version-check uv
install() { "$python" -m uv pip install --quiet --python "$python" --editable ".[${QT:-qt},test]" "$@"; }
install || install --offline # without a network, what an earlier run fetched will do

# Compiled once here, not once in each test process.
"$python" -m napari_aam.engine.warm_up

set -- "$python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder "$@"
if $headless; then
    exec xvfb-run --auto-servernum --server-args "-screen 0 1600x1000x24" "$@"
fi
exec "$@"
