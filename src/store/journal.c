#include "store/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "store/inputs.h"

static const double sync_every_ms = 5000; /* the work that a power loss can cost */

tc_status tc_journal_open(tc_journal *journal, const char *path, const char *opening, tc_start start, tc_error *err) {
    *journal = (tc_journal){.opening = opening, .synced_ms = tc_now_ms()};
    TC_TRY(tc_draft_open(&journal->draft, path, start == TC_START_OVERWRITE, err));
    if (start == TC_START_OVERWRITE || !tc_draft_is_taken(&journal->draft)) return TIERCEL_OK;
    journal->is_resumed = start == TC_START_RESUME;
    if (journal->is_resumed) return tc_draft_adopt_earlier(&journal->draft, err);
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' exists: --resume goes on from it, and --overwrite replaces it", path);
}

void tc_journal_close(tc_journal *journal) { tc_draft_close(&journal->draft); }

void tc_journal_remove(const tc_journal *journal) {
    if (journal->is_growing) unlink(journal->draft.target.text);
}

/* ---- Reading */

tc_status tc_journal_blame_line(const tc_journal *journal, tc_error *err) {
    tc_error_prefix(err, "cannot resume from '%s', line %d", journal->draft.path.text, journal->line_count);
    return err->status;
}

/* A kill leaves the start of a line, and a power loss may leave zeros. Anything else is not ours to drop. */
static bool is_torn(const tc_journal *journal, const char *text, size_t size) {
    const char *start = journal->line_count ? "{\"" : journal->opening;
    return text[size - 1] != '\n' && !strncmp(text, start, tc_min(strlen(text), strlen(start)));
}

/* `*size` is 0 if there is no whole line. */
static tc_status read_line(const tc_journal *journal, json_t **line, size_t *size, tc_error *err) {
    FILE *file = journal->draft.file;
    char *text = NULL;
    const ssize_t length = getline(&text, &(size_t){0}, file);
    tc_status status = TIERCEL_OK;
    *line = NULL;
    *size = 0;
    if (ferror(file) || (length < 0 && !feof(file))) {
        status = tc_fail(err, TIERCEL_IO_FAILED, "cannot read '%s': %s", journal->draft.path.text, strerror(errno));
    } else if (length > 0 && !is_torn(journal, text, length)) {
        *size = length;
        status = text[length - 1] == '\n' ? tc_json_parse(text, length, line, err)
                                          : tc_fail(err, TIERCEL_BAD_INPUT, "Tiercel did not write this");
    }
    free(text);
    return status;
}

tc_status tc_journal_read(tc_journal *journal, json_t **line, tc_error *err) {
    size_t size;
    const tc_status status = read_line(journal, line, &size, err);
    journal->size += (int64_t)size;
    journal->line_count += size > 0;
    return status != TIERCEL_OK && size ? tc_journal_blame_line(journal, err) : status;
}

void tc_journal_rewind(tc_journal *journal) {
    rewind(journal->draft.file);
    journal->size = journal->line_count = 0;
}

tc_status tc_journal_read_first(tc_journal *journal, json_t **line, tc_error *err) {
    tc_journal_rewind(journal);
    const tc_status status = tc_journal_read(journal, line, err);
    tc_journal_rewind(journal);
    return status;
}

tc_status tc_journal_read_at(tc_journal *journal, int64_t offset, json_t **line, tc_error *err) {
    FILE *file = journal->draft.file;
    *line = NULL;
    /* Lines are added past the stream, whose buffer is therefore dropped. */
    if (fflush(file) == 0 && fseeko(file, offset, SEEK_SET) == 0) TC_TRY(read_line(journal, line, &(size_t){0}, err));
    return *line ? TIERCEL_OK : tc_fail(err, TIERCEL_IO_FAILED, "cannot read '%s' back", journal->draft.path.text);
}

/* ---- Writing */

static tc_status truncate_to_lines(tc_journal *journal, tc_error *err) {
    return ftruncate(fileno(journal->draft.file), journal->size) ? tc_draft_fail(&journal->draft, err) : TIERCEL_OK;
}

static tc_status drop_unread_lines(tc_journal *journal, tc_error *err) {
    if (journal->is_growing) return TIERCEL_OK;
    TC_TRY(tc_inputs_spare(journal->draft.path.text, err));
    TC_TRY(journal->is_resumed ? truncate_to_lines(journal, err) : tc_draft_commit(&journal->draft, err));
    journal->is_growing = true;
    return TIERCEL_OK;
}

static tc_status append(tc_journal *journal, const char *text, size_t size, tc_error *err) {
    TC_TRY(drop_unread_lines(journal, err));
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pwrite(fileno(journal->draft.file), text + done, size - done, journal->size + (off_t)done);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) {
            const tc_status status = tc_draft_fail(&journal->draft, err);
            TC_TRY(truncate_to_lines(journal, err));
            return status;
        }
        done += count;
    }
    journal->size += (int64_t)size;
    journal->line_count++;
    return tc_now_ms() - journal->synced_ms > sync_every_ms ? tc_journal_sync(journal, err) : TIERCEL_OK;
}

tc_status tc_journal_add(tc_journal *journal, json_t *line, tc_error *err) {
    char *text;
    TC_TRY(tc_json_write(line, &text, err));
    const size_t length = strlen(text);
    text[length] = '\n'; /* in place of the terminator, so that one write takes it all */
    const tc_status status = append(journal, text, length + 1, err);
    tc_free(text);
    return status;
}

tc_status tc_journal_sync(tc_journal *journal, tc_error *err) {
    TC_TRY(drop_unread_lines(journal, err));
    journal->synced_ms = tc_now_ms();
    return fdatasync(fileno(journal->draft.file)) ? tc_draft_fail(&journal->draft, err) : TIERCEL_OK;
}
