#include "live/ros/domain.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

enum { LAST_DOMAIN = 232 }; /* whose ports still fit into 16 bits */

typedef enum { SUBNET, LOCALHOST, OFF, SYSTEM_DEFAULT, LOOPBACK_ONLY } range;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static tc_status refuse_other_middleware(tc_error *err) {
    if (strstr(variable("RMW_IMPLEMENTATION"), "zenoh")) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "RMW_IMPLEMENTATION is Zenoh, and this node speaks only DDS");
    }
    if (!strcmp(variable("ROS_SECURITY_ENABLE"), "true")) {
        return tc_fail(err, TIERCEL_UNSUPPORTED,
                       "ROS_SECURITY_ENABLE is set, and this node does not read ROS's keystore");
    }
    if (!*variable("ROS_DISCOVERY_SERVER")) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_UNSUPPORTED, "ROS_DISCOVERY_SERVER is set, and only Fast DDS can use such a server");
}

static tc_status read_id(int *id, tc_error *err) {
    const char *text = variable("ROS_DOMAIN_ID");
    char *end;
    const long number = strtol(text, &end, 10);
    *id = (int)number;
    if (!*end && number >= 0 && number <= LAST_DOMAIN) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "ROS_DOMAIN_ID takes a number from 0 to %d, not '%s'", LAST_DOMAIN, text);
}

static tc_status read_range(range *found, tc_error *err) {
    static const char *const names[] = {"SUBNET", "LOCALHOST", "OFF", "SYSTEM_DEFAULT"};
    const char *only = variable("ROS_LOCALHOST_ONLY"), *name = variable("ROS_AUTOMATIC_DISCOVERY_RANGE");
    if (!strcmp(only, "1")) return *found = LOOPBACK_ONLY, TIERCEL_OK;
    if (*only && strcmp(only, "0") != 0) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "ROS_LOCALHOST_ONLY takes 0 or 1, not '%s'", only);
    }
    const int index = *name ? tc_find_name(name, names, TC_COUNT(names)) : SUBNET;
    if (index < 0) return tc_unknown_name(err, "ROS_AUTOMATIC_DISCOVERY_RANGE", name, names, TC_COUNT(names));
    *found = (range)index;
    return TIERCEL_OK;
}

static tc_status list_peers(range how_far, tc_arena *arena, const char **peers, tc_error *err) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]%";
    *peers = how_far == LOCALHOST || how_far == LOOPBACK_ONLY ? "<Peer Address=\"127.0.0.1\"/>" : "";
    for (const char *list = how_far <= LOCALHOST ? variable("ROS_STATIC_PEERS") : NULL; list;) {
        char peer[256];
        tc_next_item(&list, ';', peer, sizeof peer);
        if (peer[strspn(peer, letters)]) {
            return tc_fail(err, TIERCEL_BAD_INPUT, "ROS_STATIC_PEERS takes addresses between semicolons, not '%s'",
                           peer);
        }
        if (*peer) *peers = tc_arena_format(arena, "%s<Peer Address=\"%s\"/>", *peers, peer);
        if (!*peers) return tc_out_of_memory(err);
    }
    return TIERCEL_OK;
}

/* Without multicast, peers are found by trying the ports of the first participants on their hosts. */
static const char *discovery_of(range how_far, const char *peers, tc_arena *arena) {
    if (how_far == OFF) return tc_arena_format(arena, "<Discovery><Tag>tiercel_%d</Tag></Discovery>", (int)getpid());
    if (!*peers) return "";
    return tc_arena_format(arena,
                           "<Discovery><ParticipantIndex>auto</ParticipantIndex>"
                           "<MaxAutoParticipantIndex>119</MaxAutoParticipantIndex><Peers>%s</Peers></Discovery>",
                           peers);
}

tc_status tc_ros_domain_read(tc_arena *arena, tc_ros_domain *domain, tc_error *err) {
    static const char no_multicast[] = "<General><AllowMulticast>false</AllowMulticast></General>";
    static const char *const general[] = {
        [SUBNET] = "",
        [LOCALHOST] = no_multicast,
        [OFF] = no_multicast,
        [SYSTEM_DEFAULT] = "",
        [LOOPBACK_ONLY] = "<General><Interfaces><NetworkInterface address=\"127.0.0.1\"/></Interfaces></General>",
    };
    /* The images of a frame come in a burst, and one lost datagram can lose an image. The system may grant less.
     * Without key hashes, Fast DDS does not see that a reader has left, and goes on sending it images. */
    static const char internal[] =
        "<Internal><SocketReceiveBufferSize max=\"64MB\"/><GenerateKeyhash>true</GenerateKeyhash></Internal>";

    range how_far;
    const char *peers, *own = variable("CYCLONEDDS_URI");
    TC_TRY(refuse_other_middleware(err));
    TC_TRY(read_id(&domain->id, err));
    TC_TRY(read_range(&how_far, err));
    TC_TRY(list_peers(how_far, arena, &peers, err));
    const char *discovery = discovery_of(how_far, peers, arena);
    domain->configuration = discovery ? tc_arena_format(arena, "<CycloneDDS><Domain>%s%s%s</Domain></CycloneDDS>%s%s",
                                                        general[how_far], discovery, internal, *own ? "," : "", own)
                                      : NULL;
    return domain->configuration ? TIERCEL_OK : tc_out_of_memory(err);
}
