#!/bin/sh
# Prints tiercel(1), made from the command's own help.
#
#     packaging/man_page.sh TIERCEL
set -eu
tiercel=$1

to_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' | awk '
        sub(/^(Usage:| +) tiercel /, "") { print ".B tiercel\n" $0 "\n.br"; next }
        /^Flags:$/                       { next }
        /^Settings.*:$/                  { sub(/:$/, ""); print ".SS " ($0 == "Settings" ? "Everywhere" : $0); next }
        /^$/                             { paragraph = ".PP\n"; next }
        sub(/^  \\-/, "\\-")             { paragraph = ""; sub(/  +/, "\n\\\\\\&"); print ".TP\n.B " $0; next }
                                         { sub(/^ +/, ""); print paragraph "\\&" $0; paragraph = "" }'
}

overview=$("$tiercel" --help)
cat <<ROFF
.TH TIERCEL 1 "" "$("$tiercel" --version)"
.ad l
.SH NAME
tiercel \\- run camera perception networks from their released files
.SH SYNOPSIS
.B tiercel
COMMAND [ARGUMENTS]
.PP
$(echo "$overview" | grep '^Models:')
.SH COMMANDS
ROFF
for command in $(echo "$overview" | awk '/^  [a-z]+  +[A-Z]/ { print $1 }'); do
    echo ".SS $command"
    "$tiercel" help "$command" | sed '/^Settings/,$d' | to_roff
done
echo ".SH SETTINGS"
"$tiercel" help bench | sed -n '/^Settings/,$p' | to_roff
cat <<ROFF
.SH ENVIRONMENT
A setting that is not given is read from MODEL_NAME, and then from TIERCEL_NAME: for example BEVDET_MAX_STREAMS.
.SH EXIT STATUS
$(echo "$overview" | sed -n 's/^Exit codes: //p')
.SH SEE ALSO
The manual, in share/doc/tiercel.
ROFF
