#include "hub/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hub/environment.h"

tc_status tc_cache_locate(const tc_release *release, tc_cache *cache, tc_error *err) {
    const char *repository = release->repository, *revision = release->revision;
    const int owner = (int)strcspn(repository, "/");
    tc_path root, name;
    TC_TRY(tc_hub_cache_folder(&root, err));
    TC_TRY(tc_path_format(&name, err, "models--%.*s--%s", owner, repository, repository + owner + 1));
    TC_TRY(tc_path_format(&cache->blobs, err, "%s/%s/blobs", root.text, name.text));
    TC_TRY(tc_path_format(&cache->snapshot, err, "%s/%s/snapshots/%s", root.text, name.text, revision));
    TC_TRY(tc_path_format(&cache->absences, err, "%s/%s/.no_exist/%s", root.text, name.text, revision));
    return tc_path_format(&cache->locks, err, "%s/.locks/%s", root.text, name.text);
}

static bool holds_file(const tc_path *folder, const char *name) {
    tc_path path;
    tc_error ignored;
    struct stat facts;
    return tc_path_format(&path, &ignored, "%s/%s", folder->text, name) == TIERCEL_OK && stat(path.text, &facts) == 0 &&
           S_ISREG(facts.st_mode);
}

bool tc_cache_has(const tc_cache *cache, const char *name) { return holds_file(&cache->snapshot, name); }
bool tc_cache_knows_absent(const tc_cache *cache, const char *name) { return holds_file(&cache->absences, name); }

/* The file is group-writable, as huggingface_hub makes them, so that users can share a cache. */
static tc_status open_marker(const tc_path *path, int *descriptor, tc_error *err) {
    TC_TRY(tc_path_make_parents(path, err));
    *descriptor = open(path->text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0664);
    if (*descriptor < 0) return tc_fail(err, TIERCEL_IO_FAILED, "cannot create '%s': %s", path->text, strerror(errno));
    (void)fchmod(*descriptor, 0664); /* Refused for another user's file, which has this mode already. */
    return TIERCEL_OK;
}

tc_status tc_cache_note_absent(const tc_cache *cache, const char *name, tc_error *err) {
    tc_path path;
    int descriptor;
    TC_TRY(tc_path_format(&path, err, "%s/%s", cache->absences.text, name));
    TC_TRY(open_marker(&path, &descriptor, err));
    close(descriptor);
    return TIERCEL_OK;
}

bool tc_cache_checksum(const tc_cache *cache, const char *name, tc_checksum *checksum) {
    tc_path link, target = {0};
    tc_error ignored;
    if (tc_path_format(&link, &ignored, "%s/%s", cache->snapshot.text, name) != TIERCEL_OK) return false;
    if (readlink(link.text, target.text, sizeof target.text - 1) < 0) return false;
    const char *blob = basename(target.text);
    return tc_checksum_parse(blob, strlen(blob), checksum);
}

tc_status tc_cache_link(const tc_cache *cache, const char *name, const tc_checksum *blob, tc_error *err) {
    tc_path link, draft, target;
    TC_TRY(tc_path_format(&link, err, "%s/%s", cache->snapshot.text, name));
    TC_TRY(tc_path_format(&draft, err, "%s/%s.link", cache->blobs.text, blob->hex));
    TC_TRY(tc_path_format(&target, err, "../../blobs/%s", blob->hex));
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        const tc_path nearer = target;
        TC_TRY(tc_path_format(&target, err, "../%s", nearer.text));
    }
    TC_TRY(tc_path_make_parents(&link, err));

    unlink(draft.text); /* A killed process may have left one. */
    if (symlink(target.text, draft.text) == 0 && rename(draft.text, link.text) == 0) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot create the link '%s': %s", link.text, strerror(errno));
}

/* A holder may delete the lock file as it lets go. A lock on the deleted file keeps nobody out. */
static bool is_still_named(int descriptor, const char *path) {
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

tc_status tc_cache_lock(const tc_cache *cache, const tc_checksum *blob, const tc_log *log, int *descriptor,
                        tc_error *err) {
    tc_path path;
    TC_TRY(tc_path_format(&path, err, "%s/%s.lock", cache->locks.text, blob->hex));
    for (;;) {
        TC_TRY(open_marker(&path, descriptor, err));
        int failed = flock(*descriptor, LOCK_EX | LOCK_NB);
        if (failed && errno == EWOULDBLOCK) {
            tc_log_write(log, TIERCEL_LOG_INFO, "waiting for another download of the same file (%s)", path.text);
            failed = flock(*descriptor, LOCK_EX);
        }
        /* Some network file systems have no locks. The checksum still guards what enters the cache. */
        if (failed ? errno != EINTR : is_still_named(*descriptor, path.text)) return TIERCEL_OK;
        close(*descriptor);
    }
}
