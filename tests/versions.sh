#!/usr/bin/env bash
# Runs an engine's tests on other versions of that engine, from conda-forge. See `make test-versions`.
# Usage: versions.sh FOLDER "VERSION..." [ARGUMENT FOR PYTEST...]
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$(realpath -m "$1")
versions=$2
shift 2

package_of() {
    case $1 in
        pg13) echo postgresql=13 ;;
        pg18) echo postgresql=18 ;;
        my84) echo mysql-server=8.4 ;;
        my9) echo mysql-server=9 ;;
        *) echo "There is no version '$1'. Choose from pg13, pg18, my84 and my9." >&2 && return 2 ;;
    esac
}

for version in $versions; do
    package=$(package_of "$version")
    if [ -x "$folder/$version/bin/postgres" ] || [ -x "$folder/$version/bin/mysqld" ]; then
        continue
    fi
    if ! command -v micromamba >/dev/null; then
        echo "$folder/$version does not hold $package, and micromamba, which would install it, is missing." >&2
        echo "Install micromamba, or name a folder that has $version: make test-versions ENGINES_DIR=..." >&2
        exit 2
    fi
    micromamba create --yes --quiet --prefix "$folder/$version" --override-channels -c conda-forge "$package"
done

NO_TESTS_SELECTED=5
summary=()
ran=false
failed=false
for version in $versions; do
    programs=$folder/$version/bin
    case $version in
        pg*) engine=postgresql server=postgres setting=BESOM_TEST_POSTGRESQL_BIN=$programs ;;
        my*) engine=mariadb server=mysqld setting=BESOM_TEST_MYSQLD=$programs/mysqld ;;
    esac
    "$programs/$server" --version
    status=0
    env "$setting" .venv/bin/pytest --engine "$engine" "$@" || status=$?
    case $status in
        0) ran=true && summary+=("$version: passed") ;;
        "$NO_TESTS_SELECTED") summary+=("$version: none of these tests uses it") ;;
        *) failed=true && summary+=("$version: FAILED") ;;
    esac
done
printf '%s\n' "${summary[@]}"
$ran && ! $failed
