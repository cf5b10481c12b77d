#!/bin/sh
# Installs the Debian or Ubuntu packages that this machine lacks. With --check, only names them.
#
#     tools/packages.sh [--check] GROUP...
#     tools/packages.sh --libraries           names every library that the code and its C tests link
set -eu

# Each row: a group, a package, and a command that succeeds if what the package gives is here, however it came.
table() {
    cat <<'ROWS'
build  gcc                   command -v "${CC:-cc}"
build  libc6-dev             test -e /usr/include/stdio.h
build  cmake                 command -v cmake
build  ninja-build           command -v ninja
build  pkg-config            command -v pkg-config
build  libjpeg-dev           pkg-config --exists libjpeg
build  libpng-dev            pkg-config --exists libpng
build  zlib1g-dev            pkg-config --exists zlib
build  libjansson-dev        pkg-config --exists jansson
build  libyaml-dev           pkg-config --exists yaml-0.1
build  libutf8proc-dev       pkg-config --exists libutf8proc
build  libzstd-dev           pkg-config --exists libzstd
build  liblz4-dev            pkg-config --exists liblz4
build  libsqlite3-dev        pkg-config --exists sqlite3
build  libbz2-dev            test -e /usr/include/bzlib.h
build  libwebp-dev           pkg-config --exists libwebp
build  libtiff-dev           pkg-config --exists libtiff-4
build  libavcodec-dev        pkg-config --exists libavcodec
build  libavformat-dev       pkg-config --exists libavformat
build  libswscale-dev        pkg-config --exists libswscale
build  libmicrohttpd-dev     pkg-config --exists libmicrohttpd
build  libcurl4-openssl-dev  pkg-config --exists libcurl
build  libssl-dev            pkg-config --exists libcrypto
build  libcairo2-dev         pkg-config --exists cairo
build  libfontconfig-dev     pkg-config --exists fontconfig
build  fonts-dejavu-core     find /usr/share/fonts -name DejaVuSans.ttf | grep .
build  ca-certificates       test -e /etc/ssl/certs/ca-certificates.crt || test -e /etc/pki/tls/cert.pem
test   libcmocka-dev         pkg-config --exists cmocka
test   openssl               command -v openssl
test   locales               test -e /usr/share/i18n/locales/de_DE
test   python3-venv          python3 -c 'import ensurepip'
test   gcc-riscv64-unknown-elf command -v riscv64-unknown-elf-gcc
test   groff-base            command -v groff
test   dpkg-dev              command -v dpkg-shlibdeps
test   file                  command -v file
live   cyclonedds-dev        pkg-config --exists CycloneDDS
wheel  libbsd-dev            pkg-config --exists libbsd
wheel  comerr-dev            test -e /usr/share/info/com_err.info.gz
peer   libfastrtps-dev       test -e /usr/include/fastrtps/config.h
peer   util-linux            command -v unshare && command -v nsenter
fuzz   clang-14              command -v clang-14
fuzz   libclang-rt-14-dev    ls "$(clang-14 -print-runtime-dir)"/libclang_rt.fuzzer-*
fuzz   llvm-14               command -v llvm-symbolizer-14
cover  gcovr                 command -v gcovr
full   chromium-driver       command -v chromedriver
full   ffmpeg                command -v ffmpeg
arm    gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
arm    qemu-user             command -v qemu-aarch64
lint   clang-format-14       command -v "${CLANG_FORMAT:-clang-format-14}"
lint   clang-tidy-14         command -v "${CLANG_TIDY:-clang-tidy-14}"
lint   shellcheck            command -v shellcheck
ROWS
}

find_missing() {
    table | while read -r group package probe; do
        case " $* " in *" $group "*) ;; *) continue ;; esac
        if sh -c "$probe" >/dev/null 2>&1 </dev/null; then continue; fi
        # Until pkg-config is there, every library looks missing.
        if dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed'; then continue; fi
        printf ' %s' "$package"
    done
}

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

if [ "$1" = --libraries ]; then
    table | awk '($1 == "build" || $1 == "test" || $1 == "live") && $2 ~ /-dev$/ { print $2 }'
    exit
fi

missing=$(find_missing "$@")
[ -n "$missing" ] || exit 0
command -v apt-get >/dev/null || fail "Install your system's equivalents of these Debian packages:$missing"
[ "$1" != --check ] || fail "These packages are missing:$missing" "'make packages' installs them."

as_root=
if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || fail "There is no sudo. As root, run: apt-get install$missing"
    as_root=sudo
fi
echo "Installing with ${as_root:+sudo }apt-get:$missing"
# One broken source fails the update, though the packages may well come from the others.
$as_root apt-get update -qq || echo "apt-get update failed; going on with the lists at hand" >&2
# shellcheck disable=SC2086 # The list is meant to split into words.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
