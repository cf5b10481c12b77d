/* The DDS module, on Cyclone DDS 0.10. */
#include <dds/dds.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "live/dds.h"
#include "live/dds/opaque_type.h"

/* A reader that has stalled must not hold up the model for longer. */
static const dds_duration_t longest_block = DDS_MSECS(10);

struct tc_dds {
    dds_entity_t domain, participant, publications, waitset;
    dds_guid_t guid;
};

static tc_status check(dds_return_t code, const char *attempt, tc_error *err) {
    return code >= 0 ? TIERCEL_OK : tc_fail(err, TIERCEL_IO_FAILED, "DDS cannot %s: %s", attempt, dds_strretcode(code));
}

static void pass_on(void *log, const dds_log_data_t *data) {
    tc_log_write(log, TIERCEL_LOG_WARNING, "DDS: %.*s", (int)strcspn(data->message, "\n"), data->message);
}

static dds_qos_t *qos_with(const char *user_data) {
    dds_qos_t *qos = dds_create_qos();
    if (*user_data) dds_qset_userdata(qos, user_data, strlen(user_data));
    return qos;
}

static dds_return_t wake_for(const tc_dds *dds, dds_entity_t reader) {
    return dds_waitset_attach(dds->waitset, dds_create_readcondition(reader, DDS_ANY_STATE), 0);
}

static void leave(tc_dds *dds) {
    if (!dds) return;
    if (dds->domain > 0) dds_delete(dds->domain);
    dds_set_log_sink(NULL, NULL);
    tc_free(dds);
}

static tc_status enter(tc_dds *dds, int domain, const char *configuration, const char *user_data, tc_error *err) {
    dds->domain = dds_create_domain(domain, configuration);
    if (dds->domain < 0) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "DDS cannot start in domain %d with the configuration '%s'", domain,
                       configuration);
    }
    dds_qos_t *qos = qos_with(user_data);
    dds->participant = dds_create_participant(domain, qos, NULL);
    dds_delete_qos(qos);
    TC_TRY(check(dds->participant, "make a participant", err));
    dds_get_guid(dds->participant, &dds->guid);
    dds->waitset = dds_create_waitset(dds->participant);
    dds->publications = dds_create_reader(dds->participant, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, NULL, NULL);
    return check(wake_for(dds, dds->publications), "look for topics", err);
}

static tc_status join(int domain, const char *configuration, const char *user_data, const tc_log *log, tc_dds **out,
                      uint8_t guid[TC_DDS_GUID_SIZE], tc_error *err) {
    tc_dds *dds = *out = tc_alloc(1, sizeof *dds);
    if (!dds) return tc_out_of_memory(err);
    dds_set_log_sink(pass_on, (void *)log);
    const tc_status status = enter(dds, domain, configuration, user_data, err);
    memcpy(guid, dds->guid.v, TC_DDS_GUID_SIZE);
    if (status != TIERCEL_OK) leave(dds), *out = NULL;
    return status;
}

/* ---- Endpoints */

static void close_endpoint(tc_dds_endpoint *endpoint) {
    if (endpoint->handle > 0) dds_delete(endpoint->handle);
    if (endpoint->topic > 0) dds_delete(endpoint->topic);
    *endpoint = (tc_dds_endpoint){0};
}

typedef dds_entity_t create_fn(dds_entity_t, dds_entity_t, const dds_qos_t *, const dds_listener_t *);

static tc_status open_endpoint(const tc_dds *dds, const tc_dds_terms *terms, create_fn *create, tc_dds_endpoint *out,
                               tc_error *err) {
    struct ddsi_sertype *type = tc_opaque_type_create(terms->type);
    if (!type) return tc_out_of_memory(err);
    const dds_entity_t topic = dds_create_topic_sertype(dds->participant, terms->topic, &type, NULL, NULL, NULL);
    if (topic < 0) ddsi_sertype_free(type);
    TC_TRY(check(topic, "make its topic", err));

    dds_qos_t *qos = qos_with(terms->user_data);
    dds_qset_reliability(qos, terms->is_reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
                         longest_block);
    dds_qset_durability(qos, terms->is_latched ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
    dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, terms->depth);
    dds_qset_writer_data_lifecycle(qos, false);
    dds_qset_ignorelocal(qos, DDS_IGNORELOCAL_PARTICIPANT);
    *out = (tc_dds_endpoint){create(dds->participant, topic, qos, NULL), topic};
    dds_delete_qos(qos);

    dds_guid_t guid = {0};
    dds_return_t code = out->handle < 0 ? out->handle : dds_get_guid(out->handle, &guid);
    if (code >= 0 && create == dds_create_reader) code = wake_for(dds, out->handle);
    memcpy(out->guid, guid.v, sizeof out->guid);
    if (code < 0) close_endpoint(out);
    return check(code, "open it", err);
}

static tc_status open_reader(tc_dds *dds, const tc_dds_terms *terms, tc_dds_endpoint *out, tc_error *err) {
    return open_endpoint(dds, terms, dds_create_reader, out, err);
}

static tc_status open_writer(tc_dds *dds, const tc_dds_terms *terms, tc_dds_endpoint *out, tc_error *err) {
    return open_endpoint(dds, terms, dds_create_writer, out, err);
}

/* ---- Traffic */

static void wait_for_data(tc_dds *dds, double ms) {
    dds_waitset_wait(dds->waitset, NULL, 0, (dds_duration_t)(ms * 1e6));
}

static bool copy_whole(char *to, size_t room, const void *text, size_t length) {
    if (length >= room) return false;
    if (length) memcpy(to, text, length);
    return true;
}

static bool read_terms(const dds_builtintopic_endpoint_t *writer, tc_dds_terms *terms) {
    dds_reliability_kind_t reliability = DDS_RELIABILITY_RELIABLE;
    dds_durability_kind_t durability = DDS_DURABILITY_VOLATILE;
    dds_qget_reliability(writer->qos, &reliability, NULL);
    dds_qget_durability(writer->qos, &durability);
    *terms = (tc_dds_terms){.is_reliable = reliability == DDS_RELIABILITY_RELIABLE,
                            .is_latched = durability != DDS_DURABILITY_VOLATILE};
    void *data = NULL;
    size_t size = 0;
    if (dds_qget_userdata(writer->qos, &data, &size)) copy_whole(terms->user_data, sizeof terms->user_data, data, size);
    dds_free(data);
    return copy_whole(terms->topic, sizeof terms->topic, writer->topic_name, strlen(writer->topic_name)) &&
           copy_whole(terms->type, sizeof terms->type, writer->type_name, strlen(writer->type_name));
}

static bool discover(tc_dds *dds, tc_dds_terms *terms) {
    bool is_found = false;
    dds_sample_info_t about;
    for (void *loan = NULL; !is_found && dds_take(dds->publications, &loan, &about, 1, 1) == 1; loan = NULL) {
        const dds_builtintopic_endpoint_t *writer = loan;
        is_found = about.valid_data && about.instance_state == DDS_IST_ALIVE &&
                   memcmp(&writer->participant_key, &dds->guid, sizeof dds->guid) != 0 && read_terms(writer, terms);
        dds_return_loan(dds->publications, &loan, 1);
    }
    return is_found;
}

static tc_payload *take(const tc_dds_endpoint *reader) {
    tc_payload *payload = NULL;
    dds_sample_info_t about;
    for (struct ddsi_serdata *sample;
         !payload && dds_takecdr(reader->handle, &sample, 1, &about, DDS_ANY_STATE) == 1;) {
        if (about.valid_data && tc_opaque_payload(sample)) payload = tc_payload_hold(tc_opaque_payload(sample));
        ddsi_serdata_unref(sample);
    }
    return payload;
}

static bool has_readers(const tc_dds_endpoint *writer) {
    dds_publication_matched_status_t matched;
    return dds_get_publication_matched_status(writer->handle, &matched) == DDS_RETCODE_OK && matched.current_count;
}

static bool write_message(const tc_dds_endpoint *writer, const uint8_t *bytes, size_t size) {
    return dds_write(writer->handle, &(tc_file){bytes, size}) == DDS_RETCODE_OK;
}

__attribute__((visibility("default"))) const tc_dds_module tc_cyclone_module = {
    .version = TIERCEL_VERSION_TEXT,
    .join = join,
    .leave = leave,
    .open_reader = open_reader,
    .open_writer = open_writer,
    .close = close_endpoint,
    .wait = wait_for_data,
    .discover = discover,
    .take = take,
    .has_readers = has_readers,
    .write = write_message,
};
