// A participant on Fast DDS that sends and takes serialised messages, as tools/live/system.py tells it to.
// Both ways a record is a kind, an endpoint's number, a size and that many bytes; from here, after the time in seconds.
//
//     in   W, R  opens a writer or a reader: "TOPIC TYPE RELIABLE LATCHED DEPTH"
//          S     sends the bytes; P sends the last ones again, with these over their start
//          A     waits until a writer's readers have acknowledged all; X closes it
//     out  M     a message; C the number of matches, as text; T a send has ended; A so has that wait
//          D     another participant's endpoint: "writer|reader TOPIC TYPE GUID RELIABLE USER_DATA"
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <net/if.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <map>
#include <mutex>
#include <sstream>

namespace fast = eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;
using std::string;

namespace {

void emit(uint32_t kind, uint32_t number, const string &bytes) {
    static std::mutex lock;
    const double now = std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
    const uint32_t head[] = {kind, number, static_cast<uint32_t>(bytes.size())};
    const std::lock_guard<std::mutex> held(lock);
    fwrite(&now, sizeof now, 1, stdout);
    fwrite(head, sizeof head, 1, stdout);
    fwrite(bytes.data(), 1, bytes.size(), stdout);
    fflush(stdout);
}

struct Opaque : fast::TopicDataType {
    explicit Opaque(const string &name) {
        setName(name.c_str());
        m_typeSize = 1024;
        m_isGetKeyDefined = false;
        auto_fill_type_object(false);
        auto_fill_type_information(false);
    }
    bool serialize(void *data, rtps::SerializedPayload_t *payload) override {
        const string &bytes = *static_cast<string *>(data);
        memcpy(payload->data, bytes.data(), payload->length = bytes.size());
        return true;
    }
    bool deserialize(rtps::SerializedPayload_t *payload, void *data) override {
        static_cast<string *>(data)->assign(payload->data, payload->data + payload->length);
        return true;
    }
    std::function<uint32_t()> getSerializedSizeProvider(void *data) override {
        return [data] { return static_cast<string *>(data)->size(); };
    }
    void *createData() override { return new string; }
    void deleteData(void *data) override { delete static_cast<string *>(data); }
    bool getKey(void *, rtps::InstanceHandle_t *, bool) override { return false; }
};

struct Endpoint : fast::DataWriterListener, fast::DataReaderListener {
    uint32_t number = 0;
    fast::DataWriter *writer = nullptr;
    string last;

    void on_publication_matched(fast::DataWriter *, const fast::PublicationMatchedStatus &status) override {
        emit('C', number, std::to_string(status.current_count));
    }
    void on_subscription_matched(fast::DataReader *, const fast::SubscriptionMatchedStatus &status) override {
        emit('C', number, std::to_string(status.current_count));
    }
    void on_data_available(fast::DataReader *reader) override {
        fast::SampleInfo about;
        for (string bytes; reader->take_next_sample(&bytes, &about) == ReturnCode_t::RETCODE_OK;) {
            if (about.valid_data) emit('M', number, bytes);
        }
    }
};

struct Discovery : fast::DomainParticipantListener {
    template <class Proxy> static void tell(fast::DomainParticipant *own, const char *kind, const Proxy &proxy) {
        if (proxy.guid().guidPrefix == own->guid().guidPrefix) return;
        std::ostringstream text;
        text << kind << ' ' << proxy.topicName() << ' ' << proxy.typeName() << ' ' << std::hex;
        for (const int byte : proxy.guid().guidPrefix.value) text << (byte >> 4) << (byte & 15);
        for (const int byte : proxy.guid().entityId.value) text << (byte >> 4) << (byte & 15);
        text << ' ' << (proxy.m_qos.m_reliability.kind == fast::RELIABLE_RELIABILITY_QOS) << ' ';
        for (const rtps::octet letter : proxy.m_qos.m_userData) text << letter;
        emit('D', 0, text.str());
    }
    void on_publisher_discovery(fast::DomainParticipant *own, rtps::WriterDiscoveryInfo &&found) override {
        if (found.status == rtps::WriterDiscoveryInfo::DISCOVERED_WRITER) tell(own, "writer", found.info);
    }
    void on_subscriber_discovery(fast::DomainParticipant *own, rtps::ReaderDiscoveryInfo &&found) override {
        if (found.status == rtps::ReaderDiscoveryInfo::DISCOVERED_READER) tell(own, "reader", found.info);
    }
};

template <class Qos> Qos qos_of(std::istream &words) {
    bool reliable = false, latched = false;
    Qos qos;
    words >> reliable >> latched >> qos.history().depth;
    qos.reliability().kind = reliable ? fast::RELIABLE_RELIABILITY_QOS : fast::BEST_EFFORT_RELIABILITY_QOS;
    qos.durability().kind = latched ? fast::TRANSIENT_LOCAL_DURABILITY_QOS : fast::VOLATILE_DURABILITY_QOS;
    qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
    qos.resource_limits().allocated_samples = 1;
    qos.data_sharing().off();
    return qos;
}

fast::Topic *topic_of(fast::DomainParticipant *participant, std::istream &words) {
    static std::map<string, fast::Topic *> topics;
    string name, type;
    words >> name >> type;
    if (participant->find_type(type).empty()) participant->register_type(fast::TypeSupport(new Opaque(type)));
    if (!topics[name]) topics[name] = participant->create_topic(name, type, fast::TOPIC_QOS_DEFAULT);
    return topics[name];
}

void serve(fast::DomainParticipant *participant) {
    fast::Publisher *publisher = participant->create_publisher(fast::PUBLISHER_QOS_DEFAULT);
    fast::Subscriber *subscriber = participant->create_subscriber(fast::SUBSCRIBER_QOS_DEFAULT);
    std::map<uint32_t, Endpoint> endpoints;
    for (uint32_t head[3]; fread(head, sizeof head, 1, stdin) == 1;) {
        string bytes(head[2], '\0');
        if (fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size()) break;
        Endpoint &e = endpoints[head[1]];
        if (head[0] == 'S' || head[0] == 'P') {
            e.last.replace(0, head[0] == 'S' ? string::npos : bytes.size(), bytes);
            e.writer->write(&e.last);
            emit('T', e.number, "");
        } else if (head[0] == 'A') {
            e.writer->wait_for_acknowledgments(eprosima::fastrtps::c_TimeInfinite);
            emit('A', e.number, "");
        } else if (head[0] == 'X') {
            publisher->delete_datawriter(e.writer);
        } else {
            std::istringstream words(bytes);
            fast::Topic *topic = topic_of(participant, words);
            e.number = head[1];
            if (head[0] == 'R') {
                subscriber->create_datareader(topic, qos_of<fast::DataReaderQos>(words), &e);
                continue;
            }
            auto qos = qos_of<fast::DataWriterQos>(words);
            qos.reliable_writer_qos().times.heartbeatPeriod = {0, 100000000};
            e.writer = publisher->create_datawriter(topic, qos, &e);
        }
    }
    participant->delete_contained_entities();
}

bool has_only_loopback() {
    struct if_nameindex *interfaces = if_nameindex();
    const bool is_alone = interfaces && !strcmp(interfaces[0].if_name, "lo") && !interfaces[1].if_name;
    if (interfaces) if_freenameindex(interfaces);
    return is_alone;
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 2 || !has_only_loopback()) {
        fputs("usage: dds_peer DOMAIN, in a network namespace that has only loopback\n", stderr);
        return 2;
    }
    auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
    udp->sendBufferSize = udp->receiveBufferSize = 4 << 20;
    udp->interfaceWhiteList = {"127.0.0.1"};
    fast::DomainParticipantQos qos;
    qos.transport().use_builtin_transports = false; // Shared memory would reach out of the namespace.
    qos.transport().user_transports.push_back(udp);
    qos.wire_protocol().builtin.discovery_config.leaseDuration = {120, 0}; // A busy machine is no dead peer.
    Discovery discovery;
    fast::DomainParticipantFactory *factory = fast::DomainParticipantFactory::get_instance();
    fast::DomainParticipant *participant =
        factory->create_participant(atoi(argv[1]), qos, &discovery, fast::StatusMask::none());
    if (!participant) return 1;
    serve(participant);
    factory->delete_participant(participant);
    return 0;
}
