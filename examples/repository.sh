#!/bin/sh
# Three scripted agents and a reviewer share one repository, each in a worktree of its own. An agent
# asks its hook before each edit, as Claude Code, Codex and Gemini CLI do.
set -eu

# Inside `fencepost git run`: keeps the grant, and dies without releasing it.
if [ "${1:-}" = stall ]; then
    export -p >../stalled-grant
    kill -KILL "$PPID"
    exit
fi

self=$(realpath "$0")
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
cd "$top"
export HOME="$top" GIT_CONFIG_GLOBAL="$top/gitconfig" GIT_CONFIG_NOSYSTEM=1
unset GEMINI_CLI_HOME
git config --global user.name Example
git config --global user.email example@example.invalid
git config --global fencepost.name "examples/$(date +%s)-$$"
git init -q --bare -b main origin.git
git init -q -b main reviewer
cd reviewer
mkdir src docs
touch src/parser.py docs/guide.md
git add . && git commit -qm "Start"
git remote add origin "$top/origin.git"
git push -q origin main

fencepost repo install >/dev/null
for agent in claude codex gemini; do git worktree add -q "../$agent"; done

# Goes on as this agent. A real one needs no FENCEPOST_HOLDER, and is named after its session.
as() {
    cd "$top/$1"
    export FENCEPOST_HOLDER="$1"
}

# Sends the agent's hook the event $1, about the tool $2 with the input $3.
hook() {
    printf '{"session_id": "1", "cwd": "%s", "hook_event_name": "%s", "tool_name": "%s", "tool_input": %s}' \
        "$PWD" "$1" "${2:-}" "${3:-null}" | fencepost repo hook "$FENCEPOST_HOLDER"
}

# Adds the line $2 to the file $1 and commits, unless the hook refuses.
edit() {
    if refusal=$(case $FENCEPOST_HOLDER in
        (claude) hook PreToolUse Edit "{\"file_path\": \"$PWD/$1\"}" ;;
        (codex) hook PreToolUse apply_patch "{\"command\": \"*** Update File: $1\"}" ;;
        (gemini) hook BeforeTool replace "{\"file_path\": \"$1\"}" ;;
        esac 2>&1); then
        echo "$2" >>"$1"
        git add "$1" && git commit -qm "$2"
        echo "$FENCEPOST_HOLDER edits $1"
    else
        echo "$FENCEPOST_HOLDER is told: ${refusal#*edit_refused: }"
    fi
}

land() {
    fencepost git land --quiet >/dev/null
}

as claude
fencepost repo reserve 'src/**/*.py' --reason "new parser"
edit src/parser.py "Parse numbers"
hook SessionEnd
echo "claude exits, and its hold stays with its work"
as codex
edit src/lexer.py "Split words"
as gemini
edit docs/guide.md "Explain numbers"

(as claude && land) &
(as gemini && land)
wait $!
echo "claude and gemini land their work"

as reviewer
git pull -q origin main
fencepost repo reserve --shared src --reason review
as codex
edit src/lexer.py "Split words"
as reviewer
fencepost repo status
fencepost repo release

as codex
edit src/parser.py "Parse words"
git pull -q --rebase origin main
edit src/parser.py "Parse words"
(fencepost git run main --ttl 8s -- sh "$self" stall || true) 2>/dev/null
echo "codex stalls while it holds main"
as gemini
git pull -q --rebase origin main
edit docs/guide.md "Explain words"
land
echo "gemini takes main over and lands"

as codex
# shellcheck source=/dev/null
(. ../stalled-grant && fencepost git push --force 2>/dev/null) || echo "codex wakes, forces its push and exits $?"
land
echo "codex lands under a new grant"
git log --reverse --format='main has: %s' origin/main
