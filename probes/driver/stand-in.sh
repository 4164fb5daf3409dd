#!/bin/sh
# Takes the place of cmake, ninja and make while a deep check runs a build's driver: stand-in.sh TOOL ARGUMENTS...
#
# Each configure is run with a trace, and the driver is stopped when it starts to build. Both are recorded in a
# numbered folder under BUILDPROBE_CALLS, which src/deep/calls.rs reads.

tool=$(command -v "$1") || { echo "$1: command not found" >&2; exit 127; }
shift
# What a real tool starts, such as the trial compiles of a configure, is not watched.
calls=$BUILDPROBE_CALLS
unset BUILDPROBE_CALLS
[ -n "$calls" ] || exec "$tool" "$@"

case ${tool##*/} in
    cmake*) action=configure ;;
    *) action=build ;;
esac
for word; do
    case $action:$word in
        configure:--build | configure:--install | configure:--workflow) action=build ;;
        *:--version | *:--help* | configure:-E | configure:-P | configure:--system-information | build:clean)
            exec "$tool" "$@"
            ;;
    esac
done

number=1
while ! mkdir "$calls/$number" 2>/dev/null && [ -d "$calls/$number" ]; do number=$((number + 1)); done
call=$calls/$number
printf '%s\0' "$(pwd -P)" "$tool" "$@" >"$call/$action"
env -0 >"$call/environment"
[ $action = configure ] || kill -KILL 0

if "$tool" --help | grep -q trace-format; then
    set -- "$@" --trace-expand --trace-format=json-v1 "--trace-redirect=$call/trace"
fi
"$tool" "$@" >"$call/output" 2>&1
status=$?
if [ $status != 0 ]; then
    # The driver may try something else. If it gives up it removes its temporary folders, which the search for
    # the cause needs.
    cp -al "$TMPDIR" "$call/temporary"
    : >"$call/failed"
fi
cat "$call/output"
exit $status
