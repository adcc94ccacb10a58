#!/bin/sh
# An instrument of any make: send each row of a CSV file to a lane's inbox.
#
#   sh send.sh FILE LINE LANE [options of mosquitto_pub, such as -h HOST -p PORT]
#
# The file has commas and no quotes. Its first column holds sample ids, and the columns headed
# by a number are wavelengths in nm.
set -eu
file=$1 topic=spectraline/$2/$3/inbox
shift 3

awk -F, '
  function bands(  i, list) {
    for (i = 1; i <= count; i++) list = list (i > 1 ? "," : "") ($column[i] == "" ? "null" : $column[i])
    return "[" list "]"
  }
  { sub(/\r$/, "") }
  NR == 1 {
    for (i = 2; i <= NF; i++) if ($i ~ /^[0-9.]+$/) column[++count] = i
    axis = bands()
    next
  }
  { gsub(/[\\"]/, "\\\\&", $1) }
  NF { printf "{\"sample_id\": \"%s\", \"wavelengths_nm\": %s, \"values\": %s}\n", $1, axis, bands() }
' "$file" | mosquitto_pub --topic "$topic" --qos 1 --stdin-line "$@"
