#!/bin/sh
# Usage: demo.sh BUILD PYTHON [FOLDER]
# Runs the README's jobs on generated files, with a daemon of its own. The files and the sessions
# stay in FOLDER, which is BUILD/demo unless given.
set -eu
build=$1
python=$2
folder=${3:-$build/demo}

mkdir -p "$folder"
rm -rf "$folder/state"
"$python" "$(dirname "$0")/sample_data.py" "$folder"

log=$folder/log
: >"$log"
"$build/matlunchd" --port 0 --state-dir "$folder/state" 2>"$log" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null && wait "$daemon"' EXIT
trap 'exit 130' INT TERM

until port=$(sed -n 's/.*listening on 127\.0\.0\.1:\([0-9]*\).*/\1/p' "$log") && [ "$port" ]; do
    kill -0 "$daemon" 2>/dev/null || { cat "$log" >&2; exit 1; }
    sleep 0.05
done

matlunch=$(realpath "$build/matlunch")
job() {
    printf '\n%s\n\n$ matlunch stream ' "$1"
    shift
    echo "$@"
    (cd "$folder" && "$matlunch" stream "$@" --host 127.0.0.1 --port "$port")
}

job "A day of a pump's sensors. For an hour its pressure reads high, within its usual range." \
    pump.csv --learner monitor --session pump
job "A year of three models' forecasts of a load." \
    load.csv --learner blend --target load --session load
job "20,000 embeddings of 384 numbers." \
    embeddings.npy --learner pca --k 5 --batch 1000 --session embeddings

cat <<TEXT

The files are in $folder. To see these sessions on the dashboard, run

    $build/matlunchd --state-dir $folder/state --http-port 7071

and open http://127.0.0.1:7071.
TEXT
