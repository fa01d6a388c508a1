#!/bin/sh
# A client that needs only nc (netcat-openbsd) and jq.
set -eu

if [ $# -lt 2 ] || [ $# -gt 3 ]; then
    cat >&2 <<'TEXT'
Usage: matlunch.sh SESSION LEARNER [SETTINGS] < rows.csv

Learns rows of comma-separated numbers in a new or empty session, and prints each reply as a line
of JSON. SETTINGS is a JSON object of further members for `open`, such as '{"k": 2}'.
The daemon is found through MATLUNCH_HOST, MATLUNCH_PORT or MATLUNCH_SOCKET, and MATLUNCH_TOKEN.
TEXT
    exit 2
fi
session=$1
learner=$2
settings=${3:-'{}'}

connect() {
    if [ "${MATLUNCH_SOCKET:-}" ]; then
        nc -N -U "$MATLUNCH_SOCKET"
    else
        nc -N "${MATLUNCH_HOST:-127.0.0.1}" "${MATLUNCH_PORT:-7070}"
    fi
}

# Prints the replies to the requests on standard input, and fails at the first refusal.
exchange() {
    {
        jq -nc --arg session "$session" \
            '{op: "auth", $session, token: env.MATLUNCH_TOKEN} | del(.token | nulls)'
        cat
    } | connect | jq -nc --unbuffered '
        def fail: "matlunch.sh: \(gsub("[[:cntrl:]]"; "?"))\n" | halt_error(1);
        def checked: if .ok then . else .error.message | fail end;
        ((try input catch ("no answer; check that matlunchd is running" | fail)) | checked | empty),
        (inputs | checked)'
}

IFS= read -r first || [ "$first" ] || { echo "matlunch.sh: no rows" >&2; exit 1; }
open=$(jq -nc --arg session "$session" --arg learner "$learner" --arg row "$first" \
    --argjson settings "$settings" \
    '{op: "open", $session, $learner, n: ($row | split(",") | length), want: []} + $settings')
opened=$(printf '%s\n' "$open" | exchange)
if ! printf '%s\n' "$opened" | jq -e '.t == 0' >/dev/null; then
    echo "matlunch.sh: the session already has trials; choose another name" >&2
    exit 1
fi

# Each update is numbered and chained, so nothing behind a refused row is learned. A cell that is
# not a number goes as text, for the daemon to refuse. The ping shows that every reply arrived.
{ printf '%s\n' "$first"; cat; } | jq -nRc --unbuffered --arg session "$session" '
    (foreach (inputs | select(test("\\S"))) as $row (0; . + 1;
        {op: "update", $session, t: ., chained: true,
         x: ($row | split(",") | map(tonumber? // .))})),
    {op: "ping"}' | exchange | jq -nc --unbuffered '
    foreach (inputs, null) as $reply ([]; [.[1], $reply];
        if $reply.t then $reply
        elif $reply or .[0].protocol then empty
        else "matlunch.sh: stopped before the last row\n" | halt_error(1) end)'
