# Sourced by the other scripts. `use_qgis NEED` leaves $PYTHON and `qgis_process` ready to run.
#
#   NEED is `run` (QGIS and the run-time libraries) or `test` (also the test tools and PostGIS).
#   QGIS_VERSION=3.40 asks for that conda-forge release, whatever is installed.
#   TRANSIT_PRIVACY_CACHE moves the environments and the scratch QGIS profile.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${TRANSIT_PRIVACY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/transit-privacy}

installed_qgis_serves() {
    local modules="numpy pandas geopandas shapely pyproj scipy" program
    command -v qgis_process >/dev/null || return 1
    if [ "$1" = test ]; then
        modules="$modules pytest pytest_qgis opendp mypy ruff pb_tool build"
        for program in initdb zip; do command -v $program >/dev/null || return 1; done
    fi
    python3 - $modules 2>/dev/null <<'PY'
import importlib.util, sys
from qgis.core import Qgis
sys.exit(Qgis.versionInt() < 34000 or not all(map(importlib.util.find_spec, sys.argv[1:])))
PY
}

conda_client() {
    command -v micromamba || command -v mamba || command -v conda || {
        cat >&2 <<TEXT
No usable QGIS was found, and no tool to fetch one. Install either
  - micromamba, mamba or conda, and run this command again; or
  - QGIS 3.40 or later, with qgis_process on PATH, whose python3 has the packages in
    requirements/run.txt (for the tests, also those in test.txt and test-pip.txt).
TEXT
        return 1
    }
}

# Runs the rest of the line, and shows its output only if it fails.
logged() {
    mkdir -p "$CACHE"
    if ! "$@" >"$CACHE/install.log" 2>&1; then
        tail -n 40 "$CACHE/install.log" >&2
        exit 1
    fi
}

# Runs the rest of the line unless requirements file $1 is installed as it now stands.
install_once() {
    local list=$ROOT/requirements/$1 stamp=$PREFIX/.installed-$1
    shift
    cmp -s "$list" "$stamp" && return
    echo "Installing $(basename "$list") into $PREFIX" >&2
    logged "$@" "$list"
    cp "$list" "$stamp"
}

conda_install() {
    local client action=create
    client=$(conda_client) || return 1
    [ -d "$PREFIX/conda-meta" ] && action=install
    "$client" $action --yes --prefix "$PREFIX" --override-channels --channel conda-forge \
        "qgis=${QGIS_VERSION:-3.44}" $(grep -v '^#' "$1")
}

activate_prefix() {
    local script
    export CONDA_PREFIX=$PREFIX PATH=$PREFIX/bin:$PATH PYTHONNOUSERSITE=1
    set +eu
    for script in "$PREFIX"/etc/conda/activate.d/*{gdal,proj,qgis,xml}*.sh; do
        [ -f "$script" ] && . "$script" >/dev/null
    done
    set -eu
}

use_qgis() {
    export QT_QPA_PLATFORM=${QT_QPA_PLATFORM:-offscreen}
    PREFIX=$CACHE/qgis-${QGIS_VERSION:-3.44}
    if [ -z "${QGIS_VERSION:-}" ] && installed_qgis_serves "$1"; then
        PYTHON=python3
        return
    fi
    PYTHON=$PREFIX/bin/python
    install_once run.txt conda_install
    [ "$1" = test ] && install_once test.txt conda_install
    activate_prefix
    if [ "$1" = test ]; then
        install_once test-pip.txt "$PYTHON" -m pip install -r
    fi
}

# Puts the map library of a package's page into resources/leaflet. npm checks it against the checksum in the lock file.
fetch_leaflet() {
    local lock=$ROOT/requirements/page/package-lock.json target=$ROOT/resources/leaflet work
    cmp -s "$lock" "$target/package-lock.json" && return
    work=$(mktemp -d)
    cp "$ROOT"/requirements/page/package*.json "$work"
    logged npm ci --prefix "$work" --ignore-scripts --no-audit --no-fund --no-update-notifier
    mkdir -p "$target"
    cp "$work"/node_modules/leaflet/dist/leaflet.{js,css} "$target"
    cp "$work/node_modules/leaflet/LICENSE" "$target/LICENSE.txt"
    cp "$lock" "$target"
    rm -rf "$work"
}

# Makes this checkout importable as `transit_privacy`, and the only plugin of a scratch profile.
link_checkout() {
    local home settings
    if command -v npm >/dev/null; then fetch_leaflet; fi # without it, a package's page has only pictures
    home=$CACHE/checkouts/$(printf %s "$ROOT" | cksum | cut -d' ' -f1)
    settings=$home/profiles/default/QGIS
    mkdir -p "$home/plugins" "$settings"
    [ -L "$home/plugins/transit_privacy" ] || ln -s "$ROOT" "$home/plugins/transit_privacy"
    [ -f "$settings/QGIS3.ini" ] || printf '[PythonPlugins]\ntransit_privacy=true\n' >"$settings/QGIS3.ini"
    export QGIS_PLUGINPATH=$home/plugins QGIS_CUSTOM_CONFIG_PATH=$home
    export PYTHONPATH=$home/plugins${PYTHONPATH:+:$PYTHONPATH}
}
