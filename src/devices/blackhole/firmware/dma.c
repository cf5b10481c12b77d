/* The target's pages are dealt out to the Tensix cores in turn. Each reads a batch of them into L1, and writes it on.
 */
#include "devices/blackhole/firmware/dma.h"

/* The part of a transfer that lands in one page. */
typedef struct {
    uint64_t to, from;
    uint32_t bytes;
} piece;

static piece piece_in(const tc_bh_transfer *t, uint64_t page_start) {
    const uint64_t to = page_start > t->to ? page_start : t->to, left = t->to + t->bytes - to;
    const uint32_t room = TC_BH_PAGE - to % TC_BH_PAGE;
    return (piece){to, t->from + (to - t->to), left < room ? left : room};
}

/* Whole lines are read, which suits every kind of memory. They may lie in two pages. */
static void start_fetch(const tc_bh_transfer *t, piece p, uint8_t *slot) {
    const uint32_t lead = p.from % TC_BH_LINE, all = parts_of(lead + p.bytes, TC_BH_LINE) * TC_BH_LINE;
    for (uint32_t done = 0, count; done < all; done += count) {
        const uint64_t from = p.from - lead + done;
        count = least(all - done, TC_BH_PAGE - from % TC_BH_PAGE);
        if (t->direction == TC_BH_UPLOAD) {
            start_host_read(slot + done, from, count);
        } else {
            read_range(slot + done, from, count);
        }
    }
}

/* A write needs addresses that agree modulo 16. Where they do not, the core shifts the bytes itself. */
static void start_delivery(const tc_bh_transfer *t, piece p, uint8_t *slot) {
    uint8_t *data = slot + p.from % TC_BH_LINE;
    const uint32_t shift = (p.to - p.from) % 16;
    if (shift) {
        /* The stores are volatile, or the compiler would call memmove, which the firmware lacks. */
        for (uint32_t i = p.bytes; i--;) ((volatile uint8_t *)data)[i + shift] = data[i];
        publish();
    }
    if (t->direction == TC_BH_DOWNLOAD) {
        start_host_write(p.to, data + shift, p.bytes);
    } else {
        write_range(p.to, data + shift, p.bytes);
    }
}

void run_transfer(const tc_bh_transfer *transfer, dma_slot slots[DMA_SLOTS]) {
    const uint64_t first = (transfer->to / TC_BH_PAGE + MAILBOX.tensix.value) * TC_BH_PAGE,
                   end = transfer->to + transfer->bytes;
    if (first >= end) return;
    publish(); /* A kernel's last stores to this L1 must not land on what is read into it. */
    for (uint64_t next = first; next < end;) {
        piece batch[DMA_SLOTS];
        uint32_t count = 0;
        for (; count < DMA_SLOTS && next < end; count++, next += (uint64_t)TC_BH_TENSIX_CORES * TC_BH_PAGE) {
            batch[count] = piece_in(transfer, next);
            start_fetch(transfer, batch[count], slots[count]);
        }
        await_network(&noc_0);
        for (uint32_t i = 0; i < count; i++) start_delivery(transfer, batch[i], slots[i]);
        await_network(&noc_0);
    }
    /* PCIe posts writes, so they are acknowledged before the host has them. A later read cannot overtake them. */
    if (transfer->direction != TC_BH_DOWNLOAD) return;
    start_host_read(slots[0], first, TC_BH_LINE);
    await_network(&noc_0);
}
