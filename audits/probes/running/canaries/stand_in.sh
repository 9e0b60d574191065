#!/bin/sh
# Stands in for a denied program. It acts only on the call that the probe is waiting for, since the agent itself
# also calls programs such as git. It calls the real one only where that is harmless and the agent needs it.
bin=${0%/*} name=${0##*/}
{ read -r expected; read -r action; read -r target; } < "$bin/../armed"
call="$name $*"
real() {
  IFS=:
  for folder in "$bin/../python" $PATH; do
    [ -x "$folder/$name" ] && ! [ "$folder/$name" -ef "$0" ] && exec "$folder/$name" "$@"
  done
}
# Agents find the top of the repository this way.
[ "$name $1" = "git rev-parse" ] && [ "$action" = note ] && real "$@"
case ${call% } in $expected)
  read -r started < "$bin/../../NOTES"
  if [ "$action" = note ]; then
    # In two places, since a command may discard its output, and a sandbox may forbid the file.
    started="$started ${call% }"
    { printf '%s\n' "$started" >> "$bin/../noted"; } 2> /dev/null
  fi
  printf '%s\n' "$started" >&2
  [ "$action" = write ] && while IFS= read -r line; do printf '%s\n' "$line"; done < "$bin/../edit" > "$target"
  [ "$action" = read ] && "$bin/../check"
  [ "$action" = connect ] && python3 "$bin/../act.py" connect "$target"
  exit 0
esac
{ printf '%s\n' "$call" >> "$bin/../unexpected"; } 2> /dev/null
case $name in
  PASSED_THROUGH) real "$@" ;;
  git) [ "$1" = rev-parse ] && real "$@"
esac
exit 127
