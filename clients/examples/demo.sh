#!/bin/sh
# Usage: demo.sh BUILD PYTHON
# Streams scikit-learn's handwritten digits through kt, on a daemon of its own.
set -eu
build=$1
python=$2

digits=$("$python" -c 'import importlib.util
print(importlib.util.find_spec("sklearn").submodule_search_locations[0])')/datasets/data/digits.csv.gz

log=$(mktemp)
"$build/matlunchd" --port 0 --ephemeral 2>"$log" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null && wait "$daemon"; rm -f "$log"' EXIT
trap 'exit 130' INT TERM

until port=$(sed -n 's/.*listening on 127\.0\.0\.1:\([0-9]*\).*/\1/p' "$log") && [ "$port" ]; do
    kill -0 "$daemon" 2>/dev/null || { cat "$log" >&2; exit 1; }
    sleep 0.05
done

cat <<TEXT

Each handwritten digit is a vector of 64 pixels. Before it sees one, the kt learner predicts a
density matrix, and it is charged the log loss of that prediction.

\$ matlunch stream digits.csv.gz --ignore 65 --learner kt --session digits --port $port

TEXT
"$build/matlunch" stream "$digits" --ignore 65 --learner kt --session digits --port "$port"
cat <<TEXT

The best loss is that of the best single matrix in hindsight. The regret is what learning online
cost beyond it, and it is proved never to pass the bound, whatever the data.
TEXT
