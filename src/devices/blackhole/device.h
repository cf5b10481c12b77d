/* The Blackhole device is a module of its own. It has run on Tenstorrent's simulator, and never on a card. */
#pragma once

#include "devices/blackhole/dma.h"
#include "devices/blackhole/estimate.h"
#include "devices/blackhole/firmware/jobs.h"
#include "devices/blackhole/space.h"
#include "engine/capture.h"

typedef struct {
    tc_device base;
    tc_bh_chip chip;
    tc_bh_space space;
    struct tc_bh_trace *recording;
    void *workshop; /* the assembler's memory, from a node's compilation until the next trace begins */
    struct tc_bh_choice {
        uint64_t key; /* of a GEMM's plans */
        int index;
    } choices[1024];
} tc_blackhole;

/* Work is a part of a program: a command for the chip or, with `on_host`, work for the host. It outlives the traces. */
typedef struct tc_bh_work {
    tc_bh_command command;
    const tc_node *node;
    tc_status (*on_host)(tc_blackhole *device, const struct tc_bh_work *work, tc_error *err);
    const void *host_args;
    uint32_t *overflow; /* the node's flag */
    const struct tc_bh_work *next;
} tc_bh_work;

extern const tc_queue_ops tc_bh_queue;

/* This is every program's `launch`, whose arguments are its first tc_bh_work. It only records. */
tc_status tc_bh_launch(tc_device *device, const void *args, void *scratch, tc_error *err);

void tc_bh_trace_free(tc_blackhole *device, struct tc_bh_trace *trace);
