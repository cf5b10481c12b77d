# Bash completion for tiercel. The words come from the command's own help; where none fits, file names do.

_tiercel_commands() { "$1" --help | awk '/^  [a-z]+  +[A-Z]/ { print $1 }'; }

_tiercel_words() {
    local tiercel=$1 word=$2 previous=$3 command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)); then
        _tiercel_commands "$tiercel"
        echo help --help --version
    elif [[ $command == help ]]; then
        _tiercel_commands "$tiercel"
        echo settings
    elif [[ $word == -* ]]; then
        "$tiercel" help "$command" | awk '/^  --/ { print $1 }'
    elif [[ $previous == --* ]]; then
        "$tiercel" help "$command" | awk -v flag="$previous" '/^  --/ && $1 == flag && $2 ~ /^[a-z0-9_|]+$/ { print $2 }' | tr '|' ' '
    elif ((COMP_CWORD == 2)) && [[ $command != graph ]]; then
        "$tiercel" --help | sed -n 's/^Models: //p'
    fi
}

_tiercel() {
    mapfile -t COMPREPLY < <(compgen -W "$(_tiercel_words "$@" 2>/dev/null)" -- "$2")
}

complete -o default -F _tiercel tiercel
