/* A device that is loaded at run time, from libtiercel_<kind>.so beside the library or the command. */
#pragma once

#include "engine/device.h"

/* With this ordinal, a device that can estimate opens with no hardware, and only compiles. */
enum { TC_NO_HARDWARE = -1 };

/* A module exports one of these, as `tc_device_module`. It shares the library's internal structs, so the two must be
 * of one version. */
typedef struct {
    const char *version;
    /* TIERCEL_UNSUPPORTED means that this machine has no such device. `log` may be NULL. */
    tc_status (*open)(int ordinal, const tc_log *log, tc_device **out, tc_error *err);
} tc_module;

/* The environment variable `override` may name another file. A module stays loaded, as drivers expect to. */
tc_status tc_module_load(const char *kind, const char *override, const tc_module **module, tc_error *err);

/* This does the same for a module that is no device. `symbol` names a struct that starts with the version. */
tc_status tc_module_open(const char *kind, const char *override, const char *symbol, const void **table, tc_error *err);
