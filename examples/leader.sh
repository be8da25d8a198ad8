#!/bin/sh
# A leader writes config while standbys wait. The first leader crashes, and the others take over
# in turn. No version is lost, and none is written twice.
set -eu

if [ "${1:-}" = lead ]; then
    # Inside `fencepost run`, so `get` and `put` know the lease.
    version=$(($(fencepost get version) + 1))
    fencepost put version "$version" config "{\"leader\": \"$2\"}"
    echo "$2 leads and writes version $version"
    if [ "$version" = 1 ]; then
        echo "$2 crashes"
        kill -KILL "$PPID"
    fi
    exit
fi

lease="examples/config-$(date +%s)-$$"
fencepost run "$lease" -- fencepost put version 0

for name in north south west; do
    fencepost run "$lease" --holder "$name" --ttl 8s -- sh "$0" lead "$name" &
done
wait

echo "version $(fencepost get "$lease" version): $(fencepost get "$lease" config)"
