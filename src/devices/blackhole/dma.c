/* The host's data passes through the pinned buffer, one buffer's worth at a time. A byte has the same offset in its
 * page there as on the chip, so that each page is one request and no core has to shift it. */
#include "devices/blackhole/dma.h"

#include <string.h>

#include "base/numbers.h"

/* Whole lines come down, so that PCIe sees only aligned writes. */
tc_status tc_bh_read(tc_bh_chip *chip, uint64_t address, void *to, size_t bytes, tc_error *err) {
    const tc_bh_transport *t = chip->transport;
    if (!t) return tc_bh_refuse_to_run(err);
    for (size_t done = 0, count; done < bytes; done += count) {
        const uint64_t from = address + done, offset = from % TC_BH_PAGE, lead = from % TC_BH_LINE;
        count = tc_min(bytes - done, TC_BH_PINNED_BYTES - offset);
        const tc_bh_transfer download = {t->pinned_address + offset - lead, from - lead,
                                         tc_round_up(lead + count, TC_BH_LINE), TC_BH_DOWNLOAD};
        TC_TRY(tc_bh_run_transfer(chip, download, err));
        memcpy((char *)to + done, t->pinned + offset, count);
    }
    return TIERCEL_OK;
}

tc_status tc_bh_write(tc_bh_chip *chip, uint64_t address, const void *from, size_t bytes, tc_error *err) {
    const tc_bh_transport *t = chip->transport;
    for (size_t done = 0, count; t && done < bytes; done += count) {
        const uint64_t to = address + done, offset = to % TC_BH_PAGE;
        count = tc_min(bytes - done, TC_BH_PINNED_BYTES - offset);
        if (from) {
            memcpy(t->pinned + offset, (const char *)from + done, count);
        } else {
            memset(t->pinned + offset, 0, count);
        }
        TC_TRY(tc_bh_run_transfer(chip, (tc_bh_transfer){to, t->pinned_address + offset, count, TC_BH_UPLOAD}, err));
    }
    return TIERCEL_OK;
}

tc_status tc_bh_copy(tc_bh_chip *chip, uint64_t to, uint64_t from, size_t bytes, tc_error *err) {
    return bytes ? tc_bh_run_transfer(chip, (tc_bh_transfer){to, from, bytes, TC_BH_ON_CHIP}, err) : TIERCEL_OK;
}
