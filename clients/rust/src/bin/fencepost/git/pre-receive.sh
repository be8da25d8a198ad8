#!/bin/sh
# Fencepost's pre-receive hook. A branch that has a fence, refs/fences/BRANCH, moves only in a push
# that also raises the fence under the token that it already has. A fence only ever rises,
# and can be deleted only once its branch is gone.
set -eu

refuse() {
    echo "fencepost: $1" >&2
    exit 1
}

# Sets `token` and `seq` from the subject of a fence's commit.
read_fence() {
    subject=$(git log -1 --format=%s "$1" 2>/dev/null) || refuse "$ref cannot be deleted by a push."
    printf '%s\n' "$subject" | grep -Eqx '[0-9]{1,18} [0-9]{1,18}' ||
        refuse "$ref must be a commit with the subject TOKEN SEQ."
    token=${subject% *} seq=${subject#* }
}

branches=""
raised=" "
while read -r old new ref; do
    case $ref in
    refs/heads/*) branches="$branches ${ref#refs/heads/}" ;;
    refs/fences/*)
        case $new in
        *[!0]*) ;;
        *) git show-ref --verify --quiet "refs/heads/${ref#refs/fences/}" || continue ;;
        esac
        read_fence "$new"
        new_token=$token new_seq=$seq
        current=$(git show-ref --verify --hash "$ref" 2>/dev/null) || continue
        [ "$old" = "$current" ] || refuse "$ref has moved since this push began."
        read_fence "$current"
        if [ "$new_token" -eq "$token" ] && [ "$new_seq" -gt "$seq" ]; then
            raised="$raised${ref#refs/fences/} "
        elif [ "$new_token" -le "$token" ]; then
            refuse "$ref is at $token $seq, and cannot go to $new_token $new_seq."
        fi
        ;;
    esac
done

for branch in $branches; do
    git show-ref --verify --quiet "refs/fences/$branch" || continue
    case $raised in
    *" $branch "*) ;;
    *) refuse "$branch is fenced. Push with: fencepost git land $branch" ;;
    esac
done
