#include "cli/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/memory.h"

static tc_status cannot_write(const tc_journal *j, tc_error *err) {
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot write '%s': %s", j->path, strerror(errno));
}

/* NULL at the end, and for a line that was cut off. */
static json_t *read_line(FILE *file) {
    char *line = NULL;
    size_t capacity;
    const ssize_t length = getline(&line, &capacity, file);
    json_t *value = length > 0 && line[length - 1] == '\n' ? json_loadb(line, length, 0, NULL) : NULL;
    free(line);
    return value;
}

static tc_status append_line(tc_journal *j, json_t *value, off_t *offset, tc_error *err) {
    char *line;
    TC_TRY(tc_json_write(value, &line, err));
    const bool written = fseeko(j->file, 0, SEEK_END) == 0 && (*offset = ftello(j->file)) >= 0 &&
                         fprintf(j->file, "%s\n", line) > 0 && fflush(j->file) == 0;
    const tc_status status = written ? TIERCEL_OK : cannot_write(j, err);
    tc_free(line);
    return status;
}

static tc_status note(tc_journal *j, const char *key, off_t offset, tc_error *err) {
    return json_object_set_new(j->offsets, key, json_integer(offset)) ? tc_out_of_memory(err) : TIERCEL_OK;
}

static tc_status check_job(const tc_journal *j, json_t *earlier, json_t *job, tc_error *err) {
    const char *name;
    json_t *value;
    json_object_foreach(job, name, value) {
        if (json_equal(value, json_object_get(earlier, name))) continue;
        return tc_fail(err, TIERCEL_BAD_INPUT, "cannot resume '%s': it differs in its %s; --overwrite starts anew",
                       j->path, name);
    }
    return TIERCEL_OK;
}

/* `*end` is where the last whole line ends. */
static tc_status read_back(tc_journal *j, json_t *job, off_t *end, tc_error *err) {
    tc_status status = TIERCEL_OK;
    for (json_t *line; status == TIERCEL_OK && (line = read_line(j->file)); *end = ftello(j->file)) {
        const char *key = json_string_value(json_object_get(line, "key"));
        status = !*end ? check_job(j, line, job, err) : key ? note(j, key, *end, err) : TIERCEL_OK;
        json_decref(line);
    }
    return status;
}

tc_status tc_journal_open(tc_journal *j, const char *path, json_t *job, bool resume, tc_error *err) {
    *j = (tc_journal){path, .offsets = json_object()};
    if (!j->offsets || !job) return tc_out_of_memory(err);
    j->file = fopen(path, "a+e");
    if (!j->file) return cannot_write(j, err);
    if (flock(fileno(j->file), LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
        return tc_fail(err, TIERCEL_IO_FAILED, "another run is writing '%s'", path);
    }
    off_t end = 0;
    if (resume) TC_TRY(read_back(j, job, &end, err));
    if (ftruncate(fileno(j->file), end)) return cannot_write(j, err);
    return end ? TIERCEL_OK : append_line(j, json_incref(job), &end, err);
}

void tc_journal_close(tc_journal *journal) {
    if (journal->file) fclose(journal->file);
    json_decref(journal->offsets);
}

bool tc_journal_has(const tc_journal *journal, const char *key) { return json_object_get(journal->offsets, key); }

tc_status tc_journal_add(tc_journal *journal, const char *key, json_t *entry, tc_error *err) {
    off_t offset;
    TC_TRY(append_line(journal, tc_json_put(entry, "key", json_string(key)), &offset, err));
    return note(journal, key, offset, err);
}

tc_status tc_journal_read(const tc_journal *journal, const char *key, json_t **entry, tc_error *err) {
    const off_t offset = json_integer_value(json_object_get(journal->offsets, key));
    *entry = fseeko(journal->file, offset, SEEK_SET) == 0 ? read_line(journal->file) : NULL;
    return *entry ? TIERCEL_OK : tc_fail(err, TIERCEL_IO_FAILED, "cannot read '%s' back", journal->path);
}
